import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { get } from 'node:https';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { MillraceClient } from '@millrace/client';
import { ROLES } from '@millrace/contracts';
import { CommandRun, createCertificate, eventually, TestServer } from '@millrace/testing';
import { everythingStored } from './fixtures/observe.js';

let server, routes;
beforeAll(async () => {
  server = await TestServer.start({
    args: ['--trusted-proxies', '127.0.0.1', '--allowed-hosts', 'jobs.example'],
    env: { MILLRACE_SECRET_DB: 'hunter2' },
  });
  for (const name of ['billing-daily', 'payroll']) await server.script(name, `echo ${name}`);
  const { paths } = await (await server.fetch('/openapi.json')).json();
  routes = Object.entries(paths).flatMap(([path, methods]) =>
    Object.entries(methods).map(([method, operation]) => ({
      method: method.toUpperCase(),
      path,
      role: operation['x-role'],
    })),
  );
});
afterAll(() => server.stop());

let count = 0;
const tokenWith = async (roles, tasks) =>
  (await server.client.access.createToken({ name: `test-${++count}`, roles, tasks })).token;
const clientWith = async (roles, tasks) =>
  new MillraceClient({ url: server.url, token: await tokenWith(roles, tasks) });

async function statusOf(token, method, path, headers = {}) {
  const response = await fetch(server.url + path, {
    method,
    headers: { ...(token && { Authorization: `Bearer ${token}` }), ...headers },
  });
  await response.body?.cancel();
  return response.status;
}

describe('a named token', () => {
  it('is made, used and revoked through the command, and is stored only as a digest', async () => {
    const token = (
      await server.cli('token', 'create', '--name', 'ci', '--roles', 'view,DEPLOY')
    ).stdout.trim();
    const as = (...args) =>
      new CommandRun(args, { MILLRACE_URL: server.url, MILLRACE_TOKEN: token }).finished;
    expect((await as('task', 'launch', 'payroll', '--wait')).code).toBe(0);
    expect((await as('task', 'destroy', 'payroll')).stderr).toContain('needs the role DESTROY');
    expect((await server.client.auditRecords({ actions: ['DEPLOY'] })).items).toMatchObject([
      { createdBy: 'token:ci' },
    ]);
    expect((await server.cli('token', 'list')).stdout).toMatch(
      /ci\s+│ VIEW, DEPLOY\s+│ all\s+│ \d{4}/,
    );
    expect(await everythingStored(server.databaseUrl)).not.toContain(token.slice(-20));
    await server.cli('token', 'revoke', 'ci');
    expect((await as('task', 'list')).stderr).toContain('revoked');
  });

  it('expires', async () => {
    const { token } = await server.client.access.createToken({
      name: 'brief',
      roles: ['VIEW'],
      expiresIn: '200ms',
    });
    await eventually(async () => expect(await statusOf(token, 'GET', '/apps')).toBe(401));
  });

  it('cannot make a token with more rights than its own', async () => {
    await expect(
      (await clientWith(['MANAGE'])).access.createToken({ name: 'more', roles: ['CREATE'] }),
    ).rejects.toThrow(/role that you do not have/);
    await expect(
      (await clientWith([...ROLES], ['billing-*'])).access.createToken({
        name: 'wider',
        roles: ['VIEW'],
      }),
    ).rejects.toThrow(/covers only/);
  });
});

describe('the right to launch', () => {
  it.each([
    'deployer.payroll.local.javaCmd',
    'deployer.*.local.java-opts',
    'deployer.payroll.local.envVarsToInherit',
  ])('does not include setting %s', async (key) => {
    const launch = async (roles) =>
      (await clientWith(roles)).tasks.launch({ name: 'payroll', deploymentProps: { [key]: 'x' } });
    await expect(launch(['DEPLOY'])).rejects.toThrow(/changes how the program is run/);
    await expect(launch(['DEPLOY', 'CREATE'])).resolves.toBeDefined();
  });

  it('does not include naming a secret, now or on a schedule', async () => {
    const token = await tokenWith(['DEPLOY', 'SCHEDULE']);
    const properties = encodeURIComponent('app.payroll.x=${secret:DB}');
    const schedule =
      '/tasks/schedules?scheduleName=sly&taskDefinitionName=payroll&properties=scheduler.cron.expression%3D0+0+1+1+*';
    expect(
      await statusOf(
        token,
        'POST',
        `/tasks/executions/launch?name=payroll&properties=${properties}`,
      ),
    ).toBe(403);
    expect(await statusOf(token, 'POST', `${schedule},${properties}`)).toBe(403);
    expect(await statusOf(token, 'POST', schedule)).toBe(201);
  });
});

describe('a grant that covers only some tasks', () => {
  let team, token, theirs, ours;
  beforeAll(async () => {
    token = await tokenWith([...ROLES], ['billing-*']);
    team = new MillraceClient({ url: server.url, token });
    theirs = await server.run({ name: 'payroll' });
    ours = await team.executions.wait(
      (await team.tasks.launch({ name: 'billing-daily' })).executionId,
    );
  });

  it('sees and uses its own', async () => {
    expect((await team.tasks.list()).map(({ name }) => name)).toEqual(['billing-daily']);
    expect(await team.executions.list()).toMatchObject({
      total: 1,
      items: [{ executionId: ours.executionId }],
    });
    expect(await team.executions.log(ours.executionId)).toBe('billing-daily\n');
  });

  it("sees its own jobs and events, and not another's", async () => {
    const tail = (
      await fetch(`${server.url}/events/task-events`, {
        headers: { Authorization: `Bearer ${token}` },
      })
    ).body.pipeThrough(new TextDecoderStream());
    for (const name of ['payroll-run', 'billing-run'])
      await server.client.tasks.create({ name, definition: '<timestamp>' });
    const [other, own] = [
      await server.run({ name: 'payroll-run' }),
      await server.run({ name: 'billing-run' }),
    ];
    let events = '';
    for await (const text of tail) if ((events += text).includes('billing-run')) break;
    expect(events).not.toContain('payroll-run');

    const read = async (path) =>
      (await fetch(server.url + path, { headers: { Authorization: `Bearer ${token}` } })).json();
    expect(
      (await read('/jobs/thinexecutions'))._embedded.jobExecutionThinResourceList,
    ).toMatchObject([{ name: 'billing-run' }]);
    expect(
      (await read('/jobs/instances?name=%25'))._embedded.jobInstanceResourceList,
    ).toMatchObject([{ jobName: 'billing-run' }]);
    expect(await statusOf(token, 'GET', `/jobs/executions/${own.jobExecutionIds[0]}/steps`)).toBe(
      200,
    );
    expect(await statusOf(token, 'GET', `/jobs/executions/${other.jobExecutionIds[0]}/steps`)).toBe(
      403,
    );
  });

  it("cannot touch another's by mixing it with its own", async () => {
    await expect(team.executions.stop([ours.executionId, theirs.executionId])).rejects.toThrow(
      /covers only/,
    );
    await expect(team.executions.cleanUp({}, { removeData: true })).rejects.toThrow(/covers only/);
    expect(
      await team.tasks.launchAll([{ name: 'payroll' }, { name: 'billing-daily' }]),
    ).toMatchObject([{ error: { kind: 'forbidden' } }, { duplicate: false }]);
    expect(await statusOf(token, 'GET', `/tasks/definitions/payroll?name=billing-daily`)).toBe(403);
  });

  it("learns nothing of another's task from any route", async () => {
    const values = {
      name: 'payroll',
      taskDefinitionName: 'payroll',
      externalId: theirs.externalExecutionId,
      type: 'source',
      destination: 'task-events',
    };
    for (const { method, path } of routes.filter(
      ({ role, path }) => role !== 'none' && !/^\/apps|^\/completions|\.json$/.test(path),
    )) {
      const url = path.replace(
        /\{(\w+)\}/g,
        (_, parameter) => values[parameter] ?? theirs.executionId,
      );
      const response = await fetch(server.url + url, {
        method,
        headers: { Authorization: `Bearer ${token}` },
      });
      const isStream = response.headers.get('content-type')?.includes('event-stream');
      const text = isStream ? await response.body.cancel() : await response.text();
      const isAboutTheirs = /^\/tasks\/.*\{/.test(path);
      if (response.ok)
        expect([method, path, isAboutTheirs, text?.includes('payroll') ?? false]).toEqual([
          method,
          path,
          false,
          false,
        ]);
    }
    expect((await server.client.executions.get(theirs.executionId)).state).toBe('completed');
    expect((await server.client.tasks.get('payroll')).revision).toBe(1);
  });
});

it("does not show the server's files through an import or a registration", async () => {
  const uri = `file://${server.file('private.properties', 'db.password=s3cret-line\n')}`;
  const refusal = await server.client.apps.import({ uri }).catch((error) => JSON.stringify(error));
  await server.client.apps.register({ type: 'task', name: 'nosy', uri, metadataUri: uri });
  expect(refusal).toContain('Line 1');
  expect(
    refusal + JSON.stringify(await server.client.apps.info({ type: 'task', name: 'nosy' })),
  ).not.toMatch(/s3cret|db\.password/);
});

it('gives links that work behind a proxy', async () => {
  const headers = {
    'X-Forwarded-Proto': 'https',
    'X-Forwarded-Host': 'jobs.example',
    'X-Forwarded-Prefix': '/millrace',
    Origin: 'https://jobs.example',
  };
  const { _links } = await (await server.fetch('/tasks/definitions?size=1', { headers })).json();
  expect(_links.next.href).toBe('https://jobs.example/millrace/tasks/definitions?size=1&page=1');
});

it('stops looking at guesses from an address, while tokens in use go on working', async () => {
  const from = (address) => ({ 'X-Forwarded-For': address });
  const unused = await tokenWith(['VIEW']);
  const statuses = await Promise.all(
    Array.from({ length: 30 }, (_, guess) =>
      statusOf(`millrace_guess${guess}`, 'GET', '/apps', from('127.0.0.9')),
    ),
  );
  expect(statuses.toSorted()).toEqual([...Array(20).fill(401), ...Array(10).fill(429)]);
  expect(await statusOf(server.token, 'GET', '/apps', from('127.0.0.9'))).toBe(200);
  expect(await statusOf(unused, 'GET', '/apps', from('127.0.0.10'))).toBe(200);
});

it('serves HTTPS', async () => {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-tls-'));
  const { cert, key } = await createCertificate(folder);
  const secure = await TestServer.start({ args: ['--tls-cert', cert, '--tls-key', key] });
  try {
    const [response] = await once(
      get(`${secure.url}/about`, { ca: readFileSync(cert), auth: `me:${secure.token}` }),
      'response',
    );
    expect(JSON.parse(Buffer.concat(await response.toArray()).toString())._links.self.href).toMatch(
      /^https:/,
    );
    expect((await secure.cli('task', 'list')).stderr).toMatch(/self-signed/);
    expect(
      (
        await new CommandRun(['task', 'list'], {
          MILLRACE_DATA_DIR: secure.dataDir,
          NODE_EXTRA_CA_CERTS: cert,
        }).finished
      ).code,
    ).toBe(0);
  } finally {
    await secure.stop();
    rmSync(folder, { recursive: true });
  }
});

// Last, because the requests that are let through destroy things.
describe('every route', () => {
  const concrete = (path) => path.replace(/\{\w+\}/g, '999999');

  it('has a rule, and only reads and logins are open to all', () => {
    expect(routes.length).toBeGreaterThan(60);
    expect(routes.filter(({ role }) => !role)).toEqual([]);
    expect(
      routes.filter(
        ({ role, path }) =>
          role === 'none' &&
          !/^\/(security\/(info|session|oidc)|management\/info|dashboard|manifest\/schema)/.test(
            path,
          ),
      ),
    ).toEqual([]);
    expect(
      routes.filter(
        ({ method, role, path }) =>
          method !== 'GET' &&
          ['VIEW', 'any'].includes(role) &&
          !/^\/(tools|completions|manifests|security\/session)|quer|watch$/.test(path),
      ),
    ).toEqual([]);
  });

  it.each([undefined, ...ROLES])(
    'is open to the role %s exactly where its rule says',
    async (held) => {
      const token = held && (await tokenWith([held]));
      for (const { method, path, role } of routes.filter((route) => route.role !== 'none')) {
        const status = await statusOf(token, method, concrete(path));
        const expected = !held ? 401 : role === held || role === 'any' ? 'allowed' : 403;
        expect([method, path, [401, 403].includes(status) ? status : 'allowed']).toEqual([
          method,
          path,
          expected,
        ]);
        expect([method, path, status]).not.toEqual([method, path, 500]);
      }
    },
  );
});
