import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { eventually, startRabbitMq, TestServer } from '@millrace/testing';
import { connect } from 'amqplib';
import {
  holding,
  jar,
  TEST_JAVA_OPTIONS,
  javaAndMaven,
  javaSettings,
  registerJar,
  restart,
  written,
} from './fixtures/jars.js';
import { reaches } from './fixtures/observe.js';
import { dataSourceArguments } from './fixtures/scdf.js';
import { unpackJar } from './fixtures/unpacked-jar.js';

const BOOTS = ['boot2', 'boot3', 'boot4'];
const CONTEXT = {
  city: 'Zürich',
  total: 5_000_000_000,
  price: '12.50',
  since: '2024-01-31T00:00:00.000Z',
  files: ['a.csv', 'b.csv'],
};

let server;
beforeAll(async () => {
  const names = [...BOOTS.flatMap((boot) => [`${boot}-task`, `${boot}-job`]), 'cloud'];
  const starting = TestServer.start({ privateDatabase: true, args: await javaSettings() });
  [server] = await Promise.all([starting, ...names.map(jar)]);
  for (const name of names) {
    await registerJar(server, name);
    await server.client.tasks.create({ name, definition: name });
  }
}, 600_000);
afterAll(() => server.stop());

const get = async (path) => (await server.fetch(path)).json();
const jobOf = async (id) =>
  get(`/jobs/executions/${(await server.client.executions.get(id)).jobExecutionIds[0]}`);
const entriesOf = ({ values }) => Object.assign({}, ...values);

/** Launches a job that waits at its fifth item. */
async function launchHeld(name, run) {
  const hold = server.file(`hold-${run}`, '');
  const { executionId } = await server.client.tasks.launch({
    name,
    args: [`--holdwhile=${hold}`, `run=${run}`],
  });
  const pid = await holding(() => server.client.executions.log(executionId));
  return { executionId, pid, release: () => rmSync(hold) };
}

it('runs a plain task of each Boot version, as the steps of a composed task', async () => {
  const steps = BOOTS.map((boot) => `${boot}-task --greeting=Grüezi`).join(' || ');
  await server.client.tasks.create({ name: 'all', definition: `<${steps}>` });
  const parent = await server.run({ name: 'all' });
  expect(parent.state).toBe('completed');
  const { items } = await server.client.executions.list({
    parentExecutionId: parent.executionId,
    sort: 'task_name',
  });
  expect(items).toMatchObject([
    { exitCode: 0, schemaTarget: 'boot2' },
    { exitCode: 0, schemaTarget: 'boot3' },
    { exitCode: 0, schemaTarget: 'boot3' },
  ]);
  for (const { executionId } of items)
    expect(await server.client.executions.log(executionId)).toMatch(/greeting: Gr.+ezi/);
});

it.each(BOOTS)('restarts a failed %s job where it left off, and shows all of it', async (boot) => {
  const fail = server.file(`fail-${boot}`, '');
  const parameters =
    boot === 'boot2'
      ? ['rows(long)=7', '-note=nightly']
      : ['rows=7,java.lang.Long', 'note=nightly,java.lang.String,false'];
  const before = Date.now();
  const failed = await server.run({
    name: `${boot}-job`,
    args: [`--failwhile=${fail}`, ...parameters],
    deploymentProps: {
      'deployer.*.local.javaOpts': `${TEST_JAVA_OPTIONS.join(' ')} -Duser.timezone=Asia/Tokyo`,
    },
  });
  expect(failed).toMatchObject({
    state: 'failed',
    exitCode: 1,
    reason: expect.stringMatching(/numbers/),
  });
  expect(written(failed.log)).toEqual([1, 2, 3, 4]);

  const job = await jobOf(failed.executionId);
  expect(job).toMatchObject({
    name: 'numbers',
    restartable: true,
    jobParameters: { 'rows(long)': '7', '-note': 'nightly' },
    jobExecution: {
      status: 'FAILED',
      stepExecutions: [{ stepName: 'copy', status: 'FAILED', writeCount: 4 }],
    },
  });
  expect(entriesOf(job.jobExecution.executionContext)).toMatchObject(CONTEXT);
  const [step] = job.jobExecution.stepExecutions;
  const { stepExecution } = await get(`/jobs/executions/${job.executionId}/steps/${step.id}`);
  expect(entriesOf(stepExecution.executionContext)).toMatchObject({ 'numbers.read.count': 4 });
  for (const time of [job.jobExecution.startTime, stepExecution.endTime]) {
    expect(Date.parse(time)).toBeGreaterThanOrEqual(before);
    expect(Date.parse(time)).toBeLessThanOrEqual(Date.now());
  }

  rmSync(fail);
  const restarted = await restart(server, job.executionId);
  expect(restarted.state).toBe('completed');
  expect(written(restarted.log)).toEqual([5, 6, 7, 8, 9, 10]);
  expect((await jobOf(restarted.executionId)).jobId).toBe(job.jobId);
});

it.each(BOOTS)('stops a %s job at the end of a chunk', async (boot) => {
  const { executionId, release } = await launchHeld(`${boot}-job`, `stop-${boot}`);
  const job = await jobOf(executionId);
  await server.fetch(`/jobs/executions/${job.executionId}?stop=true`, { method: 'PUT' });
  release();
  expect(await server.client.executions.wait(executionId)).toMatchObject({ state: 'stopped' });
  expect(await jobOf(executionId)).toMatchObject({
    restartable: true,
    jobExecution: { status: 'STOPPED' },
  });
  expect(written(await server.client.executions.log(executionId))).not.toContain(10);
});

it("makes a killed jar's job restartable", async () => {
  const { executionId, pid, release } = await launchHeld('boot3-job', 'killed');
  process.kill(pid, 'SIGKILL');
  await reaches(server, executionId, 'failed');
  release();
  const { log } = await restart(server, (await jobOf(executionId)).executionId);
  expect(written(log)).toEqual([5, 6, 7, 8, 9, 10]);
});

it('lists a jar that was started from outside, and stops it by its external id', async () => {
  const database = new URL(readFileSync(join(server.dataDir, 'batch-database-url'), 'utf8'));
  const externalId = `cron-${process.pid}`;
  const before = Date.now();
  const outsider = spawn((await javaAndMaven()).java, [
    ...TEST_JAVA_OPTIONS,
    '-Duser.timezone=America/Lima',
    '-jar',
    await jar('boot2-task'),
    ...dataSourceArguments(database.href),
    '--spring.cloud.task.name=outsider',
    `--spring.cloud.task.external-execution-id=${externalId}`,
    `--holdwhile=${server.file('hold-outsider', '')}`,
  ]);
  const ended = once(outsider, 'exit');
  let output = '';
  outsider.stdout.on('data', (text) => (output += text));
  try {
    await holding(() => output);
    const running = await server.client.executions.getByExternalId(externalId);
    expect(running).toMatchObject({ taskName: 'outsider', state: 'running', supervised: false });
    expect(Date.parse(running.startTime)).toBeGreaterThanOrEqual(before);
    expect(Date.parse(running.startTime)).toBeLessThanOrEqual(Date.now());
    expect(JSON.stringify(running)).not.toContain(database.password);

    const stop = ['task', 'execution', 'stop', '--ids', String(running.executionId)];
    expect(await server.cli(...stop, '--platformName', 'default')).toMatchObject({ code: 0 });
    await reaches(server, running.executionId, 'stopped');
    await ended;
  } finally {
    outsider.kill('SIGKILL');
  }
});

it('runs a job partitioned by DeployerPartitionHandler, which publishes to RabbitMQ', async () => {
  const rabbit = await startRabbitMq();
  const connection = await connect(rabbit.url);
  try {
    const channel = await connection.createChannel();
    const { queue } = await channel.assertQueue('', { exclusive: true });
    for (const exchange of ['job-execution-events', 'task-events']) {
      await channel.assertExchange(exchange, 'topic');
      await channel.bindQueue(queue, exchange, '#');
    }
    const events = [];
    await channel.consume(queue, ({ content }) => events.push(JSON.parse(content.toString())));

    const manager = await server.run({
      name: 'cloud',
      deploymentProps: {
        'app.cloud.spring.rabbitmq.addresses': rabbit.url,
        'app.cloud.spring.cloud.deployer.local.javaOpts': TEST_JAVA_OPTIONS.join(' '),
        'app.cloud.spring.cloud.deployer.local.workingDirectoriesRoot': server.folder,
      },
    });
    expect(manager).toMatchObject({ state: 'completed' });
    const { stepExecutions } = (await jobOf(manager.executionId)).jobExecution;
    expect(stepExecutions.map((step) => [step.stepName, step.writeCount]).sort()).toEqual([
      ['manage', 6],
      ['work:partition0', 3],
      ['work:partition1', 3],
    ]);
    const workers = await server.client.executions.list({ parentExecutionId: manager.executionId });
    expect(workers.total).toBe(2);
    await eventually(() =>
      expect(events.map(({ status }) => status)).toEqual(['STARTED', 'COMPLETED']),
    );
  } finally {
    await connection.close();
    await rabbit.stop();
  }
}, 600_000);

it('starts twenty jobs at one moment with no serialization error', async () => {
  // A first run saves the loaded classes, which halves the work of starting each of the twenty.
  const folder = join(server.folder, 'unpacked');
  mkdirSync(folder);
  const uri = pathToFileURL(await unpackJar(await jar('boot2-job'), folder)).href;
  await server.client.apps.register({ type: 'task', name: 'plain', uri, bootVersion: '2' });
  await server.client.tasks.create({ name: 'plain', definition: 'plain' });
  const request = (option, args) => ({
    name: 'plain',
    args,
    deploymentProps: {
      'deployer.*.local.javaOpts': `${TEST_JAVA_OPTIONS.join(' ')} -XX:${option}=${folder}/classes.jsa`,
    },
  });
  await server.run(request('ArchiveClassesAtExit', ['run=first']));

  const gate = join(server.folder, 'gate');
  const ids = [];
  for (let run = 0; run < 20; run++) {
    const args = [`--gate=${gate}`, `run=together-${run}`];
    ids.push((await server.client.tasks.launch(request('SharedArchiveFile', args))).executionId);
  }
  for (const id of ids) {
    for await (const bytes of server.client.executions.output(id, { follow: true }))
      if (Buffer.from(bytes).includes('at the gate')) break;
  }
  server.file('gate', '');
  const ended = await Promise.all(ids.map((id) => server.client.executions.wait(id)));
  expect(ended).toMatchObject(
    ids.map(() => ({ state: 'completed', jobExecutionIds: [expect.any(Number)] })),
  );
}, 600_000);
