import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { CommandRun, TestServer } from '@millrace/testing';
import { REPORTER, until } from './fixtures/observe.js';

let server, settingsFolder;
beforeAll(async () => {
  settingsFolder = mkdtempSync(join(tmpdir(), 'millrace-settings-'));
  const config = join(settingsFolder, 'millrace.yaml');
  writeFileSync(
    config,
    `platforms:
  default: { max-concurrent-tasks: 4 }
  small: { max-concurrent-tasks: 1, deployer-properties: { timeout: 1h } }
spring.cloud.dataflow:
  task.autocreate-task-definitions: true
  applicationProperties.task: { region: north, colour: grey }
`,
  );
  server = await TestServer.start({ args: ['--config', config] });
});
afterAll(async () => {
  await server.stop();
  rmSync(settingsFolder, { recursive: true });
});

async function ok(...args) {
  const { code, stdout, stderr } = await server.cli(...args);
  expect({ code, stderr }).toEqual({ code: 0, stderr: '' });
  return stdout;
}
const json = async (...args) => JSON.parse(await ok(...args, '--json'));

it("takes a newcomer's script from registration to its true result, printing its output live", async () => {
  const release = join(server.folder, 'release');
  const script = server.file(
    'my script.sh',
    `#!/bin/sh\necho started; ${until(release)}; echo trouble >&2; exit 3\n`,
  );
  expect(await ok('app', 'register', '--name', 'mine', '--type', 'task', '--uri', script)).toBe(
    "Successfully registered application 'task:mine'\n",
  );
  expect(await ok('task', 'create', 'nightly', '--definition', 'mine')).toBe(
    "Created new task 'nightly'\n",
  );
  expect(await ok('task', 'validate', 'nightly')).toContain('nightly is a valid task.');

  const launch = server.spawn(['task', 'launch', 'nightly', '--follow']);
  const [, id] = await launch.printed(/execution id (\d+)[^]*started\n/);
  writeFileSync(release, '');
  expect(await launch.finished).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/started\ntrouble\nExecution \d+ failed with exit code 3/),
  });
  expect(await ok('task', 'execution', 'log', '--id', id)).toBe('started\ntrouble\n');
  expect(await ok('task', 'execution', 'status', '--id', id)).toMatch(/State\s+│ failed/);
  expect(await ok('task', 'execution', 'list', '--state', 'failed', '--from', '1h')).toMatch(
    /nightly\s+│ \d+\s+│ failed/,
  );
  expect(await ok('task', 'list')).toMatch(/nightly\s+│ mine\s+│\s+│ ERROR/);
  expect((await server.cli('task', 'execution', 'relaunch', id, '--wait')).code).toBe(3);
});

it('says where each effective property came from', async () => {
  await ok('app', 'register', 'report', '--uri', server.file('report.js', REPORTER));
  await ok(
    'task',
    'create',
    'layered',
    '--definition',
    'report --size=1 --colour=red --region=south --day=x',
    '--properties',
    'app.report.colour=blue,app.report.day=y',
  );
  const file = server.file('launch.properties', 'app.report.day = monday\r\n');
  expect(
    await json(
      'task',
      'launch',
      'layered',
      '--propertiesFile',
      file,
      '--platformName',
      'small',
      '--wait',
    ),
  ).toMatchObject({
    platformName: 'small',
    definitionRevision: 1,
    appProperties: { size: '1', region: 'north', colour: 'blue', day: 'monday' },
    propertySources: {
      app: { size: 'definition', region: 'common', colour: 'saved', day: 'launch' },
      deployer: { timeout: 'platform' },
    },
  });
  await ok('task', 'update', 'layered', '--properties', '');
  expect(await json('task', 'launch', 'layered', '--wait')).toMatchObject({
    definitionRevision: 2,
    appProperties: { colour: 'grey' },
  });
  expect(await ok('task', 'history', 'layered')).toContain('app.report.colour = blue');
});

it("defines a task when an app is launched by its name, and keeps each platform's limit", async () => {
  await ok('app', 'register', 'sleeper', '--uri', server.file('sleeper', '#!/bin/sh\nsleep 600'));
  const launch = (...args) => ['task', 'launch', 'sleeper', ...args];
  const ids = [
    await json(...launch('--platformName', 'small')),
    await json(...launch('--platformName', 'small', '--queue')),
    await json(...launch()),
  ].map(({ executionId }) => executionId);
  expect(await server.cli(...launch('--platformName', 'small'))).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/at its limit \[1\][^]*--queue/),
  });
  expect((await server.cli(...launch('--platformName', 'absent'))).stderr).toMatch(
    /default, small/,
  );
  expect(await json('task', 'execution', 'current')).toMatchObject([
    { name: 'default', maximumTaskExecutions: 4 },
    { name: 'small', runningExecutionCount: 1, queuedExecutionCount: 1 },
  ]);
  expect(
    await ok('task', 'execution', 'stop', '--ids', ids.join(), '--platform', 'default'),
  ).toContain(`${ids.join()} for platform default has been submitted`);
  for (const id of ids) expect((await server.client.executions.wait(id)).state).toBe('stopped');
  expect(await ok('task', 'execution', 'cleanup', '--task-name', 'sleeper', '--force')).toBe(
    'Removed 3 task executions\n',
  );
});

it('imports apps, and shows their versions and options', async () => {
  const file = server.file(
    'apps.properties',
    '# ours\ntask.load=maven://com.acme:load:1.0.0\ntask.load=maven://com.acme:load:2.0.0\n',
  );
  expect(await ok('app', 'import', '--uri', `file://${file}`)).toContain(
    'registered 2 applications',
  );
  expect(await ok('app', 'import', '--uri', file, '--local', 'false')).toContain(
    'registered 0 applications',
  );
  await ok('app', 'default', '--id', 'task:load', '--version', '2.0.0');
  expect(await ok('app', 'list', '--id', 'task:load')).toContain('> 2.0.0 <');
  await ok('app', 'unregister', '--name', 'load', '--type', 'task', '--version', '1.0.0');
  expect(await json('app', 'list', 'task:load')).toMatchObject([{ version: '2.0.0' }]);
  expect(await ok('app', 'info', '--name', 'timestamp', '--type', 'task')).toMatch(
    /timestamp\.format\s+│ format/,
  );
});

it('shows a caret under bad DSL, and keeps control characters out of tables', async () => {
  const { code, stderr } = await server.cli(
    'task',
    'create',
    'bad',
    '--definition',
    'timestamp & x',
  );
  expect([code, stderr]).toEqual([
    1,
    expect.stringMatching(/150E:\(pos 10\).*\ntimestamp & x\n {10}\^\n/),
  ]);
  await ok('task', 'create', 'sly', '--definition', 'timestamp', '--description', '\u001b[2Jgone');
  expect(await ok('task', 'list')).toContain('\\u001b[2Jgone');
});

it('says how to start a server that is not there', async () => {
  const stopped = await TestServer.start();
  await stopped.stop();
  expect(
    await new CommandRun(['task', 'list'], {
      MILLRACE_URL: stopped.url,
      MILLRACE_DATA_DIR: stopped.dataDir,
    }).finished,
  ).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/Cannot reach Millrace[^]*millrace up/),
  });
});

it('asks before it destroys everything', async () => {
  await ok('task', 'create', 'doomed', '--definition', 'timestamp');
  expect((await server.spawn(['task', 'all', 'destroy'], 'n\n').finished).code).toBe(1);
  expect((await server.cli('task', 'destroy', '')).code).toBe(1);
  expect(await json('task', 'list')).not.toEqual([]);
  expect((await server.spawn(['task', 'all', 'destroy'], 'y\n').finished).stdout).toBe(
    'All tasks destroyed\n',
  );
  expect(await json('task', 'list')).toEqual([]);
  await ok('app', 'all', 'unregister');
  expect(new Set((await json('app', 'list')).map(({ version }) => version))).toEqual(
    new Set(['built-in']),
  );
  expect(await ok('audit', 'list', '--actions', 'delete')).toContain('doomed');
});
