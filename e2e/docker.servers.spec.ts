import { existsSync, realpathSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { MillraceClient } from '@millrace/client';
import { eventually, freePorts, setUpPodman, TestServer } from '@millrace/testing';
import { until } from './fixtures/observe.js';
import { streamDriver } from './streams-fixtures/driver.js';

let podman, server;
const driver = streamDriver(() => server);
const containers = async () => (await podman.call('ps', '--all', '--format={{.Names}}')).trim();
// An image borrows this machine's Node.
const nodeMounts = [
  `${realpathSync(process.execPath)}:/node:ro`,
  `${resolve('dist')}:/dist:ro`,
  ...['/usr', '/lib', '/lib64'].filter(existsSync).map((path) => `${path}:${path}:ro`),
];

beforeAll(async () => {
  podman = await setUpPodman();
  await podman.build('localhost/report:1', ['ENTRYPOINT ["/report"]'], {
    report: `#!/bin/sh
      echo "$* $API_KEY"; wget -qO- "$MILLRACE_URL/management/health" > /dev/null && echo reached
      ${until('/shared/gate')}; echo rows=12 > "$MILLRACE_OUTPUTS_FILE"; exit 3`,
  });
  const { runner } = await freePorts('runner');
  const config = join(dirname(podman.command), 'millrace.yml');
  const connection = { runtime: podman.command };
  const platforms = { default: { connection, 'stream-runner-address': `127.0.0.1:${runner}` } };
  writeFileSync(config, JSON.stringify({ platforms }));
  server = await TestServer.start({
    args: ['--config', config],
    env: { MILLRACE_SECRET_KEY: 'hunter2' },
  });
  await server.client.apps.register({
    type: 'task',
    name: 'report',
    uri: 'docker:localhost/report:1',
  });
  await server.client.tasks.create({
    name: 'report',
    definition: 'report --api.key=${secret:KEY}',
  });
}, 600_000);
afterAll(async () => {
  await server?.stop();
  await podman?.remove();
});

it('runs an image, adopts it after a crash, and removes its container', async () => {
  const { executionId } = await server.client.tasks.launch({
    name: 'report',
    args: ['a b'],
    deploymentProps: { 'deployer.report.local.docker.volumeMounts': `${server.folder}:/shared` },
  });
  const log = () => server.client.executions.log(executionId);
  await eventually(async () => expect(await log()).toBe('a b ******\nreached\n'));
  await server.process.kill();
  await server.up();
  server.file('gate', '');
  expect(await server.client.executions.wait(executionId)).toMatchObject({
    state: 'failed',
    exitCode: 3,
    outputs: { rows: '12' },
  });
  expect(await containers()).toBe('');
});

it("runs a scheduled graph's step, a batch job, whose workers get containers too", async () => {
  const { apps, tasks, schedules, executions } = server.client;
  const job = join(__dirname, 'fixtures/partitioned-job.mjs');
  const folder = driver.folder();
  await podman.build('localhost/numbers:1', [`ENTRYPOINT ["/node", "${job}"]`]);
  await apps.register({ type: 'task', name: 'numbers', uri: 'docker:localhost/numbers:1' });
  const mounts = [...nodeMounts, `${resolve()}:${resolve()}:ro`, `${folder}:${folder}`];
  await tasks.create({
    name: 'nightly',
    definition: `timestamp && numbers --folder=${folder} --options={}`,
    properties: {
      'deployer.numbers.batch': 'true',
      'deployer.numbers.local.docker.volumeMounts': mounts.join(),
    },
  });
  await schedules.create({
    scheduleName: 'nightly',
    taskDefinitionName: 'nightly',
    expression: '0 0 29 2 *',
  });
  await executions.wait((await schedules.trigger('nightly')).executionId);
  const [{ executionId, state }] = (await executions.list({ name: 'nightly-numbers' })).items;
  expect({ state, log: await executions.log(executionId) }).toMatchObject({ state: 'completed' });
  const worker = {
    state: 'completed',
    resourceUrl: expect.stringContaining('docker:localhost/numbers:1'),
  };
  expect((await executions.list({ parentExecutionId: executionId })).items).toMatchObject([
    worker,
    worker,
  ]);
});

it('lets a caller who may only launch change nothing of the container but its size', async () => {
  const { token } = await server.client.access.createToken({ name: 'ci', roles: ['DEPLOY'] });
  const { tasks } = new MillraceClient({ url: server.url, token });
  const launch = (key, value) =>
    tasks.launch({ name: 'report', deploymentProps: { [`deployer.report.${key}`]: value } });
  for (const key of ['volumeMounts', 'containerCommand', 'network', 'entryPointStyle', 'pull'])
    await expect(launch(`local.docker.${key}`, 'x')).rejects.toThrow('may only launch');
  await expect(launch('memory', '1g --privileged')).rejects.toThrow('not valid');
});

it('refuses a batch app whose network cannot reach the database', async () => {
  const deploymentProps = { 'deployer.*.batch': 'true', 'deployer.*.local.docker.network': 'none' };
  await expect(server.client.tasks.launch({ name: 'report', deploymentProps })).rejects.toThrow(
    'cannot reach',
  );
});

it("runs a stream's app in a container, through a crash of the server, until the server is down", async () => {
  const program = `import { processor } from '/dist/stream.js';
    console.log('listening');
    processor((text) => text + '!');`;
  await podman.build('localhost/shout:1', ['CMD ["/node", "/shout.mjs"]'], {
    'shout.mjs': program,
  });
  await server.client.apps.register({
    type: 'processor',
    name: 'shout',
    uri: 'docker:localhost/shout:1',
  });
  const { sink, lines } = driver.output();
  const name = await driver.deploy(`http | shout | ${sink}`, {
    'deployer.shout.local.docker.volumeMounts': nodeMounts.join(),
  });
  const log = async () => (await driver.streams.logs(name))[`${name}.shout`];
  await eventually(async () => expect(await log()).toContain('listening'));
  const before = await containers();
  await server.process.kill();
  await server.up();
  await eventually(async () => expect(await driver.post(name, ['hey'])).toEqual([202]));
  await eventually(() => expect(lines()).toEqual(['hey!']));
  expect(await containers()).toBe(before);

  await podman.call('kill', before);
  await eventually(async () => expect(await log()).toMatch(/killed by SIGKILL.*listening/s));
  await server.cli('down');
  expect(await containers()).toBe('');
});
