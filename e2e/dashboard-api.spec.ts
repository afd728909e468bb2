import { MillraceClient } from '@millrace/client';
import { eventually, TestServer } from '@millrace/testing';

let server: TestServer;
beforeAll(async () => {
  server = await TestServer.start();
  await server.script('good', 'true');
  await server.script('flaky', 'echo first; echo "last $1"; exit "$1"');
});
afterAll(() => server.stop());

const SCRIPT = { 'X-Requested-With': 'XMLHttpRequest' };

function logIn(proof: object, headers = {}) {
  return fetch(`${server.url}/security/session`, {
    method: 'POST',
    headers: { 'Content-Type': 'application/json', ...SCRIPT, ...headers },
    body: JSON.stringify(proof),
  });
}

const cookieOf = (reply: Response) => ({ Cookie: reply.headers.get('Set-Cookie').split(';')[0] });
const status = async (path: string, headers: object, method = 'GET') =>
  (await fetch(server.url + path, { method, headers })).status;

describe('a session', () => {
  it('begins once with the link that "up" prints', async () => {
    const [, code] = /Dashboard: \S+\/dashboard\/#login=(\S+)/.exec(server.process.stdout);
    const replies = await Promise.all([logIn({ code }), logIn({ code })]);
    expect(replies.map((reply) => reply.status).sort()).toEqual([204, 401]);
    const reply = replies.find(({ ok }) => ok);
    expect(reply.headers.get('Set-Cookie')).toMatch(/HttpOnly; SameSite=Strict$/);
    expect(await status('/about', cookieOf(reply))).toBe(200);
    const { items } = await server.client.auditRecords({ operations: ['LOGIN'] });
    expect(items).toMatchObject([{ createdBy: 'admin', auditAction: 'LOGIN_SUCCESS' }]);
  });

  it("is refused to a wrong token, without the browser's own password box", async () => {
    for (const proof of [{ token: 'wrong' }, {}]) {
      const { status, headers } = await logIn(proof);
      expect([status, headers.has('WWW-Authenticate'), headers.has('Set-Cookie')]).toEqual([
        401,
        false,
        false,
      ]);
    }
  });

  it("changes things only from the dashboard's own script", async () => {
    const cookie = cookieOf(await logIn({ token: server.token }));
    const launch = (headers: object) =>
      status('/tasks/executions?name=good', { ...cookie, ...headers }, 'POST');
    expect(await launch({})).toBe(401);
    expect(await launch({ ...SCRIPT, Origin: 'http://127.0.0.1:1' })).toBe(403);
    expect(await launch({ ...SCRIPT, Origin: server.url })).toBe(201);
    expect(await status('/security/session/link', { ...cookie, ...SCRIPT }, 'POST')).toBe(401);
  });

  it('ends at logout, even for a copy of the cookie', async () => {
    const cookie = cookieOf(await logIn({ token: server.token }));
    expect(await status('/security/session', { ...cookie, ...SCRIPT }, 'DELETE')).toBe(204);
    expect(await status('/about', cookie)).toBe(401);
  });

  it('outlives a restart, but not its token', async () => {
    const cookie = cookieOf(await logIn({ token: server.token }));
    await server.process.kill('SIGTERM');
    await server.up();
    expect(await status('/about', cookie)).toBe(200);
    await server.process.kill('SIGTERM');
    server.file('data/token', 'a-new-token-of-some-length');
    await server.up();
    expect(await status('/about', cookie)).toBe(401);
  });
});

it('serves the page at every address under a strict policy, and only its own files', async () => {
  const page = await fetch(`${server.url}/dashboard/executions/7`);
  expect(page.headers.get('Content-Security-Policy')).toMatch(
    /^default-src 'none'; script-src 'self';/,
  );
  const [, script] = /<script[^>]* src="([^"]+)"/.exec(await page.text());
  expect((await fetch(server.url + script)).headers.get('Content-Type')).toMatch(/javascript/);
  expect(await status('/dashboard/assets/..%2F..%2Fmillrace.js', {})).toBe(404);
  expect([await status('/overview', {}), await status('/updates', {})]).toEqual([401, 401]);
});

it('sums up what failed, and whether it has run since', async () => {
  const { dashboard } = server.client;
  await server.run({ name: 'flaky', args: ['2'] });
  const failed = await server.run({ name: 'flaky', args: ['3'] });
  expect(await dashboard.overview(24)).toMatchObject({
    failed: 2,
    failedTasks: [
      {
        failures: 2,
        lastFailure: { executionId: failed.executionId, exitCode: 3 },
        lastOutput: 'last 3',
        laterRun: null,
      },
    ],
    services: expect.arrayContaining([
      expect.objectContaining({ service: 'launcher', alive: true }),
    ]),
  });
  const { executionId } = await server.run({ name: 'flaky', args: ['0'] });
  expect((await dashboard.overview(24)).failedTasks[0].laterRun).toEqual({
    executionId,
    state: 'completed',
  });
  const slices = await dashboard.runsOverTime(1);
  expect(slices.reduce((sum, { counts }) => sum + (counts.failed ?? 0), 0)).toBe(2);
});

it('sums up only the tasks that a token covers', async () => {
  await server.run({ name: 'flaky', args: ['1'] });
  const { token } = await server.client.access.createToken({
    name: 'narrow',
    roles: ['VIEW'],
    tasks: ['go*'],
  });
  const { dashboard } = new MillraceClient({ url: server.url, token });
  expect(await dashboard.overview(24)).toMatchObject({ failed: 0, failedTasks: [] });
  expect((await dashboard.runsOverTime(1)).filter(({ counts }) => counts.failed)).toEqual([]);
});

it('pushes a burst of changes as a few updates', async () => {
  const reply = await server.fetch('/updates');
  const began = performance.now();
  let text = '';
  const leave = new AbortController();
  const reading = reply.body
    .pipeThrough(new TextDecoderStream())
    .pipeTo(new WritableStream({ write: (part) => void (text += part) }), { signal: leave.signal });
  const updates = () => text.split('data:').length - 1;
  await eventually(() => expect(updates()).toBeGreaterThan(0));
  const before = updates();
  await Promise.all(Array.from({ length: 40 }, () => server.run({ name: 'good' })));
  await eventually(() => expect(updates()).toBeGreaterThan(before));
  // However slow the machine, there are at most two a second.
  expect(updates()).toBeLessThanOrEqual(2 + (performance.now() - began) / 500);
  leave.abort();
  await reading.catch(() => undefined);
});
