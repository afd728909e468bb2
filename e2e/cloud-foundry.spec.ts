import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { createTestDatabase, eventually, freePorts, TestServer } from '@millrace/testing';
import { StandIn } from '../libs/platforms/src/cloud-foundry/fixtures/stand-in.js';
import { everythingStored, reaches, until } from './fixtures/observe.js';
import { streamDriver } from './streams-fixtures/driver.js';

const ON_FOUNDRY = { 'spring.cloud.dataflow.task.platformName': 'pcf' };
let foundation, server, config;
const driver = streamDriver(() => server);
const apps = (task) =>
  foundation.controller.all('apps').filter(({ name }) => name.startsWith(task));
const request = (name, properties = {}, args = []) => ({
  name,
  args,
  deploymentProps: { ...ON_FOUNDRY, ...properties },
});
const launch = async (...given) =>
  (await server.client.tasks.launch(request(...given))).executionId;

beforeAll(async () => {
  foundation = await StandIn.start();
  const { runner } = await freePorts('runner');
  config = join(foundation.scratch, 'millrace.yml');
  // The account is written as in SCDF, and Millrace's own keys join it.
  writeFileSync(
    config,
    `spring.cloud.dataflow.task.platform.cloudfoundry.accounts.pcf:
  connection: ${JSON.stringify(foundation.connection)}
  deployment: { memory: 512m, services: warehouse }
platforms:
  default: { type: local }
  pcf:
    connection: { poll-interval: 50ms }
    database-address: ${new URL(await createTestDatabase()).host}
    stream-runner-address: 127.0.0.1:${runner}`,
  );
  server = await TestServer.start({
    args: ['--config', config],
    env: { MILLRACE_SECRET_KEY: 'hunter2' },
  });
});
afterAll(async () => {
  await server?.stop();
  await foundation.stop();
});

it('launches unchanged, refuses a change while an instance runs, and redeploys afterwards', async () => {
  await server.script(
    'report',
    `echo "$@"; [ "$1" = wait ] || exit 0; ${until('$2').replaceAll("'", '"')}`,
  );
  const gate = join(server.folder, 'report.gate');
  const waiting = await launch('report', {}, ['wait', gate]);
  await reaches(server, waiting, 'running');
  expect(await server.run(request('report', {}, ['$(id)', "it's"]))).toMatchObject({
    state: 'completed',
    log: "$(id) it's\n",
  });
  const [first] = apps('report');
  expect(foundation.count(/^POST \/v3\/builds/)).toBe(1);
  expect(foundation.controller.all('tasks')[0].memory_in_mb).toBe(512);

  const change = { 'app.report.day': 'monday' };
  await expect(launch('report', change)).rejects.toThrow('currently running applications');
  await expect(launch('report', { 'deployer.report.disk': 'lots' })).rejects.toThrow('"lots"');
  writeFileSync(gate, '');
  await reaches(server, waiting, 'completed');
  expect((await server.run(request('report', change))).log).toBe('--day=monday\n');
  expect(apps('report')).toEqual([expect.not.objectContaining({ guid: first.guid })]);
});

it("deletes a destroyed definition's app, but not from under a running task", async () => {
  const gate = join(server.folder, 'doomed.gate');
  await server.script('doomed', until(gate));
  for (const name of ['brief', 'last']) await server.script(name, 'true');
  const id = await launch('doomed');
  await Promise.all([
    server.run(request('brief')),
    server.run(request('last')),
    reaches(server, id, 'running'),
  ]);
  const { tasks } = server.client;
  await tasks.destroy('doomed');
  await tasks.destroy('brief');
  await eventually(() => expect(apps('brief')).toEqual([]));
  expect([apps('doomed').length, apps('last').length]).toEqual([1, 1]);
  writeFileSync(gate, '');
  await reaches(server, id, 'completed');
  await tasks.destroy('last');
  await eventually(() => expect([...apps('doomed'), ...apps('last')]).toEqual([]));
});

it('adopts a task after a crash, with its secrets still masked', async () => {
  const gate = join(server.folder, 'secret.gate');
  await server.script(
    'secret',
    `echo "before $API_KEY"; ${until(gate)}; echo "after $API_KEY $MILLRACE_TASK_TOKEN"
    echo "NO DATA" > "$MILLRACE_EXIT_MESSAGE_FILE"; exit 3`,
  );
  const id = await launch('secret', { 'app.secret.api.key': '${secret:KEY}' });
  await eventually(async () => expect(await server.client.executions.log(id)).toContain('before'));
  await server.process.kill();
  writeFileSync(gate, '');
  await server.up();
  expect(await server.client.executions.wait(id)).toMatchObject({
    state: 'failed',
    exitCode: 3,
    exitMessage: 'NO DATA',
  });
  expect(await server.client.executions.log(id)).toBe('before ******\nafter ****** ******\n');
  expect(await everythingStored(server.databaseUrl)).not.toContain('hunter2');
});

it("runs a scheduled graph's steps, a built-in app among them", async () => {
  await server.script('count', 'echo rows=12 > "$MILLRACE_OUTPUTS_FILE"');
  const { tasks, schedules, executions } = server.client;
  await tasks.create({ name: 'nightly', definition: 'count && timestamp' });
  await schedules.create({
    scheduleName: 'nightly',
    taskDefinitionName: 'nightly',
    expression: '0 0 29 2 *',
    platform: 'pcf',
  });
  const { executionId } = await schedules.trigger('nightly');
  expect(await executions.wait(executionId)).toMatchObject({ state: 'completed' });
  const { items } = await executions.list({ parentExecutionId: executionId });
  expect(items).toContainEqual(expect.objectContaining({ outputs: { rows: '12' } }));
  expect(apps('nightly-')).toHaveLength(2);
});

it('runs the workers of a partitioned job, with deployer properties of their own', async () => {
  const uri = pathToFileURL(join(__dirname, 'fixtures/partitioned-job.mjs')).href;
  await server.client.apps.register({ type: 'task', name: 'numbers', uri });
  await server.client.tasks.create({ name: 'numbers', definition: 'numbers' });
  const folder = mkdtempSync(join(server.folder, 'job-'));
  const options = { deploymentProperties: { 'spring.cloud.deployer.memory': '64m' } };
  const args = [`--folder=${folder}`, `--options=${JSON.stringify(options)}`];
  const { state, log } = await server.run(
    request('numbers', { 'deployer.numbers.batch': 'true' }, args),
  );
  expect({ state, log }).toMatchObject({ state: 'completed' });
  const sizes = foundation.controller.all('tasks').map(({ memory_in_mb }) => memory_in_mb);
  expect(sizes.slice(-3)).toEqual([512, 64, 64]);
  expect(apps('numbers')).toHaveLength(1);
});

it("runs a stream's app, through a restart of the server, until it is undeployed", async () => {
  const source = `import { processor } from 'millrace/stream';
    console.log('listening');
    processor((text, { properties }) => text + properties.suffix);`;
  const uri = pathToFileURL(server.file('shout.mjs', source)).href;
  await server.client.apps.register({ type: 'processor', name: 'shout', uri });
  const { sink, lines } = driver.output();
  const name = await driver.deploy(`http | shout --suffix=! | ${sink}`, {
    'spring.cloud.dataflow.skipper.platformName': 'pcf',
    'deployer.shout.cloudfoundry.domain': 'apps.test',
  });
  const [{ guid }] = apps(name);
  expect(foundation.controller.all('routes')).toMatchObject([
    { host: `${name}-shout`, destinations: [{ app: { guid } }] },
  ]);
  await eventually(async () =>
    expect((await driver.streams.logs(name))[`${name}.shout`]).toContain('listening'),
  );
  await server.process.kill();
  await server.up();
  await eventually(async () => expect(await driver.post(name, ['hey'])).toEqual([202]));
  await eventually(() => expect(lines()).toEqual(['hey!']));
  expect(apps(name)).toMatchObject([{ guid }]);

  const { intercept } = foundation;
  const looks = foundation.count(/stats$/);
  foundation.intercept = (line, handle) =>
    line.endsWith('/stats') ? { status: 503, body: { errors: [] } } : handle();
  await eventually(() => expect(foundation.count(/stats$/)).toBeGreaterThan(looks + 2));
  expect(await driver.instances(name, 'shout')).toMatchObject([{ state: 'deployed' }]);
  foundation.intercept = intercept;

  foundation.controller.running.get(guid).destroy();
  await eventually(async () =>
    expect(JSON.stringify(await driver.instances(name, 'shout'))).toContain('CRASHED'),
  );
  await driver.streams.undeploy(name);
  await eventually(() => expect(apps(name)).toEqual([]));
});
