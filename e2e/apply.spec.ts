import { mkdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { TestServer } from '@millrace/testing';

const PIPELINE = `
values:
  zone: UTC
environments:
  prod:
    zone: Europe/Berlin
apps:
  - name: report
    uri: ../report.sh
    version: 1.10
tasks:
  - name: nightly
    definition: report --password=\${values.password} --kept=$\${values.literal}
    properties:
      app.report.account: 007
      app.report.token: \${secret:TOKEN}
`;
const TRIGGERS = `
schedules:
  - name: leap
    task: nightly
    expression: 30 2 29 2 *
    timeZone: \${values.zone}
    arguments: [--api-key=k3y]
subscriptions:
  - name: alarm
    states: [failed]
    action: { type: webhook, url: 'http://127.0.0.1:1/never', key: s1gn, timeoutSeconds: 3 }
`;

let server: TestServer;
let folder: string;

beforeAll(async () => {
  server = await TestServer.start({ env: { MILLRACE_SECRET_TOKEN: 'resolved' } });
  folder = join(server.folder, 'pipelines');
  mkdirSync(folder);
  server.file('report.sh', '#!/bin/sh\necho "$PASSWORD" | tr a-z A-Z; echo "$@"');
  server.file('pipelines/b.yaml', PIPELINE);
  server.file('pipelines/a.yml', `\ufeff${TRIGGERS.replaceAll('\n', '\r\n')}`);
});
afterAll(() => server.stop());

const apply = (password: string, ...args: string[]) =>
  server.cli('apply', '-f', folder, '--env', 'prod', '--set', `password=${password}`, ...args);
const applyText = (text: string, ...args: string[]) =>
  server.cli('apply', '-f', server.file('one.yaml', text), ...args);
const taskNames = async () => (await server.client.tasks.list()).map(({ name }) => name);

// Each test goes on from the state that the one before it left.
describe('millrace apply', () => {
  it('shows a diff without secrets in a dry run, and changes nothing', async () => {
    const { stdout } = await apply('first', '--dry-run');
    expect(stdout).toContain('Would create schedule leap\n+ name: leap\n+ task: nightly\n');
    expect(stdout).toContain('4 to create, 0 to update, 0 to delete');
    expect(stdout).not.toMatch(/first|k3y|s1gn/);
    expect(await taskNames()).toEqual([]);
    expect((await server.client.auditRecords()).total).toBe(0);
  });

  it("creates everything in order, with an environment's values and text as written", async () => {
    expect((await apply('first')).stdout).toBe(
      'Created app task:report:1.10\nCreated task nightly\nCreated schedule leap\nCreated subscription alarm\n' +
        '4 created, 0 updated, 0 deleted, 0 unchanged\n',
    );
    expect((await server.client.schedules.get('leap')).timeZone).toBe('Europe/Berlin');
    const { log } = await server.run({ name: 'nightly' });
    expect(log).toBe('FIRST\n--kept=${values.literal} --account=007\n');
  });

  it("does nothing the second time, and leaves an operator's pause", async () => {
    await server.client.schedules.pause('leap');
    expect((await apply('first')).stdout).toBe('0 created, 0 updated, 0 deleted, 4 unchanged\n');
  });

  it('notices a changed password', async () => {
    expect((await apply('second', '--dry-run')).stdout).toContain(
      'Would update task nightly\n  (a hidden value changes)',
    );
    await apply('second');
    expect((await server.run({ name: 'nightly' })).log).toMatch(/^SECOND\n/);
  });

  it('exports no secret, and applying the export keeps them all', async () => {
    const { stdout, stderr } = await server.cli('export');
    expect(stdout).not.toMatch(/second|k3y|s1gn|resolved/);
    expect(stdout).toContain('app.report.token: ${secret:TOKEN}');
    expect(stderr).toContain('are hidden');
    expect((await applyText(stdout, '--prune')).stdout).toMatch(/^0 created, 0 updated, 0 deleted/);

    const edited = stdout.replace('"007"', '"008"');
    expect((await applyText(edited)).stdout).toMatch(/^Updated task nightly\n/);
    expect((await server.run({ name: 'nightly' })).log).toMatch(/^SECOND\n.*008/);
    expect((await applyText(stdout.replaceAll('nightly', 'copy'))).stderr).toMatch(
      /one.yaml:\d+: task copy: \*{6} stands for a value that this server does not have/,
    );
  });

  it('reports every mistake by file and line, and applies none of the rest', async () => {
    const { code, stderr } = await applyText(`tasks:
  - name: good
    definition: report
  - name: bad
    definition: absent
schedules:
  - name: never
    task: good
    expression: 0 0 31 4 *
`);
    expect(code).toBe(1);
    expect(stderr).toMatch(/one.yaml:5: task bad: The 'task:absent' application could not be/);
    expect(stderr).toMatch(/one.yaml:9: schedule never: .*would never fire/);
    expect(await taskNames()).toEqual(['nightly']);
  });

  it.each([
    [
      'tasks:\n  - name: a\n    definiton: report',
      /:2: "definition": it is required[^]*:3: "definiton"/,
    ],
    ['schedules:\n  - name: a\n    expression: */5 * * * *', /:3: Put quotes around/],
    ['tasks:\n  - name: ${values.absent}', /:2: There is no value "absent"/],
    ['tasks: []\ntask: []', /:2: "task" is not one of/],
    ['tasks:\n- {name: a, definition: report}\n- {name: a, definition: report}', /:3: .*twice/],
    ['# old line ends\rtasks: []\rtask: []', /:3: "task" is not one of/],
    ['# nothing', /lists any of/],
  ])('refuses %j', async (text, message) => {
    expect((await applyText(text)).stderr).toMatch(message);
  });

  it('makes a new version of an app the default', async () => {
    await applyText('apps:\n  - { name: report, uri: report.sh, version: 2 }');
    expect((await server.client.apps.info({ type: 'task', name: 'report' })).version).toBe('2');
  });

  it('deletes only with --prune, only kinds that are listed, and nothing still needed', async () => {
    expect((await applyText('schedules: []')).stdout).toMatch(/0 deleted/);
    expect((await applyText('apps: []', '--prune')).stderr).toMatch(/task nightly: .* pruned/);
    expect((await applyText('tasks: []', '--prune')).stderr).toMatch(/schedule leap: .* pruned/);
    expect((await applyText('tasks: []\nschedules: []', '--prune')).stdout).toMatch(
      /^Deleted schedule leap\nDeleted task nightly\n0 created/,
    );
    expect(await server.client.events.subscriptions.list()).toHaveLength(1);
  });
});

it('deploys, upgrades, undeploys and prunes a stream', async () => {
  const stream = (rest: string) =>
    `streams:\n  - name: ticks\n    definition: time | log\n    ${rest}`;
  const releases = async () => (await server.client.streams.history('ticks')).length;
  const slow = stream('properties: { app.time.fixed-delay: 60000 }');

  expect((await applyText(stream('properties: { app.other.x: 1 }'))).stderr).toMatch(
    /:2: .*no app/,
  );
  expect((await applyText(slow)).stdout).toMatch(/^Created stream ticks/);
  expect((await applyText((await server.cli('export')).stdout)).stdout).toMatch(
    /^0 created, 0 upd/,
  );
  await applyText(slow.replace('60000', '30000'));
  expect(await releases()).toBe(2);
  await applyText(stream('deployed: false'));
  expect(await server.client.streams.list()).toMatchObject([{ status: 'undeployed' }]);
  expect((await applyText('streams: []', '--prune')).stdout).toMatch(/^Deleted stream ticks/);
});

it('publishes the JSON Schema that the server validates by', async () => {
  const served = await (await fetch(`${server.url}/manifest/schema`)).json();
  expect(JSON.parse(readFileSync('docs/millrace.schema.json', 'utf8'))).toEqual(served);
});
