import { spawn } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { CommandRun, eventually, freePorts, TestServer } from '@millrace/testing';

let server, provider, issuer;
beforeAll(async () => {
  const { port } = await freePorts('port');
  issuer = `http://127.0.0.1:${port}`;
  server = await TestServer.start({
    args: ['--oidc-issuer', issuer, '--oidc-client-id', 'millrace'],
    env: { MILLRACE_OIDC_CLIENT_SECRET: 'secret' },
  });
  provider = spawn(
    process.execPath,
    ['e2e/fixtures/identity-provider.mjs', String(port), server.url],
    { stdio: 'ignore' },
  );
  await eventually(() => fetch(`${issuer}/jwks`));
  for (const name of ['billing-daily', 'payroll'])
    await server.client.tasks.create({ name, definition: 'timestamp' });
});
afterAll(async () => {
  provider.kill();
  await server.stop();
});

/** Does what a browser and its user would: follows redirects, keeps cookies, and fills in the forms. */
async function logIn(start, login) {
  const cookies = new Map();
  for (let url = start, form; ;) {
    const response = await fetch(url, {
      redirect: 'manual',
      method: form ? 'POST' : 'GET',
      body: form,
      headers: { Cookie: [...cookies.values()].join('; ') },
    });
    for (const cookie of response.headers.getSetCookie())
      cookies.set(cookie.split('=')[0], cookie.split(';')[0]);
    const [text, location] = [await response.text(), response.headers.get('location')];
    const prompt = /name="prompt" value="(\w+)"/.exec(text)?.[1];
    if (location?.includes('#login=') || (!location && !prompt))
      return { status: response.status, text, location };
    [url, form] = location
      ? [new URL(location, url).href]
      : [url, new URLSearchParams({ prompt, login, password: 'any' })];
  }
}

async function bearerFor(audience) {
  const body = new URLSearchParams({
    grant_type: 'client_credentials',
    resource: `urn:${audience}`,
  });
  const headers = { Authorization: `Basic ${btoa('robot%2BROLE_VIEW:secret')}` };
  return (await (await fetch(`${issuer}/token`, { method: 'POST', body, headers })).json())
    .access_token;
}
const asBearer = (token, path, method = 'GET') =>
  server.fetch(path, { method, headers: { Authorization: `Bearer ${token}` } });

it("takes the provider's bearer token, with the roles and tasks in its claims", async () => {
  const token = await bearerFor('millrace');
  expect(
    (await (await asBearer(token, '/tasks/definitions')).json())._embedded
      .taskDefinitionResourceList,
  ).toMatchObject([{ name: 'billing-daily' }]);
  expect(
    (await asBearer(token, '/tasks/executions/launch?name=billing-daily', 'POST')).status,
  ).toBe(403);
});

it('refuses one that is meant for another audience, or has been altered', async () => {
  expect((await asBearer(await bearerFor('another'), '/apps')).status).toBe(401);
  const [head, claims, signature] = (await bearerFor('millrace')).split('.');
  const raised = Buffer.from(
    Buffer.from(claims, 'base64url').toString().replace('ROLE_VIEW"]', 'CREATE"]'),
  ).toString('base64url');
  expect((await asBearer([head, raised, signature].join('.'), '/')).status).toBe(401);
});

it('logs a browser in', async () => {
  const { location } = await logIn(`${server.url}/security/oidc/login`, 'ada+VIEW+unrelated');
  const session = await fetch(`${server.url}/security/session`, {
    method: 'POST',
    body: new URLSearchParams({ code: location.split('#login=')[1] }),
  });
  const info = await fetch(`${server.url}/security/info`, {
    headers: { Cookie: session.headers.getSetCookie()[0].split(';')[0] },
  });
  expect(await info.json()).toMatchObject({ username: 'oidc:ada', roles: ['ROLE_VIEW'] });
});

it('refuses a person without a role, and a callback that this browser did not begin', async () => {
  expect(await logIn(`${server.url}/security/oidc/login`, 'eve')).toMatchObject({
    status: 403,
    text: expect.stringContaining('has no role'),
  });
  expect((await fetch(`${server.url}/security/oidc/callback?code=x&state=y`)).status).toBe(403);
});

it('logs the command in and out', async () => {
  const env = { MILLRACE_URL: server.url, MILLRACE_DATA_DIR: join(server.folder, 'laptop') };
  const run = (...args) => new CommandRun(args, env);
  const login = run('login');
  const [link] = await login.printed(/http\S+state=[\w-]{36}/);
  expect((await logIn(link, 'grace+VIEW+DEPLOY')).text).toContain('Logged in');
  expect((await login.finished).code).toBe(0);
  expect(statSync(join(env.MILLRACE_DATA_DIR, 'logins.json')).mode & 0o777).toBe(0o600);

  expect((await run('task', 'launch', 'payroll', '--wait').finished).code).toBe(0);
  expect((await server.client.auditRecords({ actions: ['DEPLOY'] })).items).toMatchObject([
    { createdBy: 'oidc:grace' },
  ]);
  await run('logout').finished;
  expect((await run('task', 'list').finished).stderr).toContain('needs a token');
});
