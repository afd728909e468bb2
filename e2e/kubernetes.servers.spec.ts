import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { MillraceClient } from '@millrace/client';
import {
  CommandRun,
  eventually,
  freePorts,
  installChart,
  query,
  startKubernetes,
  TASK_NAMESPACE,
  TestServer,
} from '@millrace/testing';
import { parse } from 'yaml';
import { jar, JAVA_OPTIONS, javaAndMaven } from './fixtures/java-builds.js';
import { streamDriver } from './streams-fixtures/driver.js';

const folder = mkdtempSync(join(tmpdir(), 'millrace-kubernetes-'));
const config = join(folder, 'millrace.json');
const driver = streamDriver(() => server);
let cluster, server;
const launchers = [];

const inTasks = async (kind, group = 'api/v1') =>
  (await cluster.api.call('GET', `/${group}/namespaces/${TASK_NAMESPACE}/${kind}`)).items;
const podsOf = async (id) =>
  (await inTasks('pods')).filter(
    ({ metadata }) => metadata.labels['millrace/execution'] === String(id),
  );
const launch = async (request) => (await server.client.tasks.launch(request)).executionId;
const logOf = (id) => server.client.executions.log(id);

async function define(name, script, properties = {}) {
  cluster.node.images.set(name, ['sh', '-c', script, 'sh']);
  await server.client.apps.register({ type: 'task', name, uri: `docker:${name}` });
  await server.client.tasks.create({ name, definition: name, properties });
}

/** The chart's own settings, with this machine's addresses. Each account has one of the chart's roles. */
async function chartSettings() {
  const { data } = await cluster.api.call(
    'GET',
    '/api/v1/namespaces/millrace/configmaps/millrace-settings',
  );
  const account = parse(data['millrace.yaml']).platforms.default;
  const under = async (role, more) => ({
    ...account,
    connection: {
      ...account.connection,
      kubeconfig: await cluster.loginOf('millrace', `millrace-${role}`),
    },
    'stream-runner-address': `127.0.0.1:${(await freePorts('link')).link}`,
    ...more,
  });
  const database = new URL(process.env.MILLRACE_TEST_DATABASE_URL).host;
  return {
    platforms: {
      default: await under('launcher', { 'database-address': database }),
      strict: await under('launcher', {
        'refuse-change-while-running': true,
        'max-concurrent-tasks': 1,
      }),
      streams: await under('stream-runner', {}),
    },
  };
}

beforeAll(async () => {
  cluster = await startKubernetes();
  await installChart(cluster);
  writeFileSync(config, JSON.stringify(await chartSettings()));
  const env = {
    MILLRACE_CONFIG: config,
    MILLRACE_SECRET_KEY: 'hunter2',
    MILLRACE_LAUNCHER_LEASE: '8s',
  };
  server = await TestServer.start({ env });
  await define('say', 'echo "$@"');
  await define(
    'wait',
    `echo started; while [ ! -e ${folder}/$MILLRACE_EXECUTION_ID ]; do sleep 0.1; done; echo done`,
  );
}, 300_000);

afterAll(async () => {
  for (const { dataDir, run } of launchers) {
    await run.kill();
    await new CommandRun(['down', '--data-dir', dataDir], {}).finished;
  }
  await server?.stop();
  await cluster?.stop();
  rmSync(folder, { recursive: true });
});

async function waiting(deploymentProps = {}) {
  const id = await launch({ name: 'wait', deploymentProps });
  await eventually(async () => expect(await logOf(id)).toBe('started\n'));
  return { id, finish: () => writeFileSync(join(folder, String(id)), '') };
}

it("admits the chart's Pods as restricted, and gives its roles nothing beyond their work", async () => {
  await eventually(async () =>
    expect((await cluster.api.call('GET', '/api/v1/namespaces/millrace/pods')).items).toHaveLength(
      8,
    ),
  );
  const may = async (account, verb, resource, namespace = TASK_NAMESPACE) => {
    const spec = {
      user: `system:serviceaccount:${account}`,
      resourceAttributes: { verb, resource, namespace },
    };
    return (
      await cluster.api.call('POST', '/apis/authorization.k8s.io/v1/subjectaccessreviews', { spec })
    ).status.allowed;
  };
  const launcher = 'millrace:millrace-launcher';
  expect(await may(launcher, 'create', 'pods')).toBe(true);
  expect(await may(launcher, 'create', 'pods', 'millrace')).toBe(false);
  expect(await may(launcher, 'get', 'secrets')).toBe(false);
  expect(await may('millrace:millrace-stream-runner', 'create', 'pods')).toBe(false);
  expect(await may(`${TASK_NAMESPACE}:millrace-task`, 'list', 'pods')).toBe(false);
});

it("opens a port of the stream runner's Service for a built-in source", async () => {
  const path = '/api/v1/namespaces/millrace/services/millrace-stream-runner';
  const { spec } = await cluster.api.call('GET', path);
  expect(spec.ports.map(({ targetPort }) => targetPort)).toEqual([9394, 8080]);
});

it('lists and probes its accounts', async () => {
  expect((await server.cli('task', 'platform-list')).stdout).toMatch(/strict.*Kubernetes/);
  const { stdout } = await server.cli(
    'doctor',
    '--config',
    config,
    '--database-url',
    server.databaseUrl,
  );
  expect(stdout).toMatch(/Platform default.*ok/);
  expect(stdout).toMatch(/Platform streams.*problem.*may not: create pods/);
});

it('keeps the log and the exit message of each attempt after its Pod is gone', async () => {
  await define(
    'flaky',
    'echo "try $MILLRACE_ATTEMPT $API_KEY"; echo NO DATA > $MILLRACE_EXIT_MESSAGE_FILE; exit 3',
    {
      'app.flaky.api.key': '${secret:KEY}',
      'deployer.flaky.kubernetes.backoffLimit': '1',
      'deployer.flaky.kubernetes.createJob': 'true',
    },
  );
  const { executionId, ...ended } = await server.run({ name: 'flaky' });
  expect(ended).toMatchObject({ state: 'failed', exitCode: 3, exitMessage: 'NO DATA', attempt: 2 });
  await eventually(async () => expect(await podsOf(executionId)).toEqual([]));
  expect(await logOf(executionId)).toMatch(/try 1 \*{6}\n[^]*try 2 \*{6}\n/);
});

it('stops a task, and records an eviction', async () => {
  const [stopped, evicted] = await Promise.all([waiting(), waiting()]);
  await server.client.executions.stop([stopped.id]);
  cluster.node.pod((await podsOf(evicted.id))[0].metadata.name).evict();
  expect(await server.client.executions.wait(stopped.id)).toMatchObject({ state: 'stopped' });
  expect(await server.client.executions.wait(evicted.id)).toMatchObject({
    state: 'failed',
    reason: expect.stringMatching(/evicted.*low on resource.*Pod wait-/),
  });
});

it("runs a scheduled graph, whose second step gets the first one's output", async () => {
  await define('count', 'echo rows=12 > $MILLRACE_OUTPUTS_FILE');
  const { tasks, schedules, executions } = server.client;
  await tasks.create({ name: 'chain', definition: 'count && say --rows=${outputs.count.rows}' });
  await schedules.create({
    scheduleName: 'yearly',
    taskDefinitionName: 'chain',
    expression: '0 0 29 2 *',
  });
  await schedules.trigger('yearly');
  await eventually(async () => {
    const [step] = (await executions.list({ name: 'chain-say' })).items;
    expect(await logOf(step.executionId)).toContain('--rows=12');
  });
});

it("runs a batch job's partitions as Pods", async () => {
  cluster.node.images.set('numbers', [
    process.execPath,
    join(__dirname, 'fixtures/partitioned-job.mjs'),
  ]);
  await server.client.apps.register({ type: 'task', name: 'numbers', uri: 'docker:numbers' });
  await server.client.tasks.create({
    name: 'numbers',
    definition: 'numbers',
    properties: { 'deployer.numbers.batch': 'true' },
  });
  const output = driver.folder();
  const { executionId, state, log } = await server.run({
    name: 'numbers',
    args: [`--folder=${output}`, '--options={}'],
  });
  expect({ state, log }).toMatchObject({ state: 'completed' });
  const workers = (await server.client.executions.list({ parentExecutionId: executionId })).items;
  expect(workers).toHaveLength(2);
});

describe('refuses at launch', () => {
  const strict = { 'spring.cloud.dataflow.task.platformName': 'strict' };

  it('a task that could not reach the database', async () => {
    const deploymentProps = { ...strict, 'deployer.say.batch': 'true' };
    await expect(launch({ name: 'say', deploymentProps })).rejects.toThrow('cannot reach');
  });

  it('a graph with a step whose name is too long', async () => {
    await server.client.tasks.create({ name: 'long', definition: `say && ${'x'.repeat(60)}: say` });
    await expect(launch({ name: 'long' })).rejects.toThrow('cannot be used on Kubernetes');
  });

  it('a change while the task runs, and at its start one that was accepted in the same moment', async () => {
    const { finish } = await waiting(strict);
    await expect(
      launch({ name: 'wait', deploymentProps: { ...strict, 'app.wait.day': '2' } }),
    ).rejects.toThrow('currently running');

    const queued = () => launch({ name: 'say', deploymentProps: strict, whenFull: 'queue' });
    const [first, second] = [await queued(), await queued()];
    // What a race leaves: it differs from the first, which is unfinished when its own turn comes.
    await query(
      server.databaseUrl,
      `UPDATE millrace.execution SET priority = 1, plan = jsonb_set(plan::jsonb, '{app,version}', '"2"') WHERE id = ${second}`,
    );
    finish();
    expect(await server.client.executions.wait(second)).toMatchObject({
      state: 'failed',
      reason: expect.stringContaining(`execution ${first} of say has another version`),
    });
    expect(await server.client.executions.wait(first)).toMatchObject({ state: 'completed' });
  });

  it('what would let a caller who may only launch run something else', async () => {
    const token = (
      await server.cli('token', 'create', '--name', 'ci', '--roles', 'VIEW,DEPLOY')
    ).stdout.trim();
    const { tasks, executions } = new MillraceClient({ url: server.url, token });
    for (const request of [
      { deploymentProps: { 'deployer.say.kubernetes.containerCommand': 'id' } },
      { deploymentProps: { 'deployer.say.kubernetes.volumes[0].hostPath.type': 'Directory' } },
      { deploymentProps: strict },
      { args: ['id'] },
    ])
      await expect(tasks.launch({ name: 'say', ...request })).rejects.toThrow('may only launch');

    await server.client.tasks.create({ name: 'pair', definition: 'say && again: say' });
    const { executionId } = await tasks.launch({ name: 'pair', args: ['--platform-name=strict'] });
    expect((await executions.wait(executionId)).reason).toContain('may only launch');
  });
});

// The jar starts while the next test waits for a lease to lapse.
it.concurrent(
  "gives a Spring image the database through its Pod's Secret, and shows its job",
  async () => {
    const { java } = await javaAndMaven();
    cluster.node.images.set('spring', [java, ...JAVA_OPTIONS, '-jar', await jar('boot3-job')]);
    await server.client.apps.register({
      type: 'task',
      name: 'spring',
      uri: 'docker:spring',
      bootVersion: '3',
    });
    await server.client.tasks.create({ name: 'spring', definition: 'spring' });
    const { state, log, jobExecutionIds } = await server.run({ name: 'spring' });
    expect({ state, log }).toMatchObject({
      state: 'completed',
      log: expect.stringContaining('wrote 1'),
    });
    expect(jobExecutionIds).toHaveLength(1);
  },
  600_000,
);

it.concurrent(
  'gives the task of a frozen launcher to another, and the first lets go when it wakes',
  async () => {
    async function startLauncher(lease) {
      const dataDir = join(folder, `launcher-${launchers.length}`);
      const flags = [
        '--data-dir',
        dataDir,
        '--launcher-labels',
        'spare',
        '--launcher-lease',
        lease,
      ];
      const run = new CommandRun(['serve', 'launcher', ...flags], {
        MILLRACE_CONFIG: config,
        MILLRACE_DATABASE_URL: server.databaseUrl,
      });
      launchers.push({ dataDir, run });
      await run.printed(/ready at/);
      return run.child;
    }
    const first = await startLauncher('4s');
    const { id, finish } = await waiting({ 'deployer.wait.launcher-labels': 'spare' });
    const ownerOf = async () =>
      query(server.databaseUrl, `SELECT launcher_id FROM millrace.execution WHERE id = ${id}`);
    const before = await ownerOf();
    await startLauncher('30s');
    first.kill('SIGSTOP');
    await eventually(async () => expect(await ownerOf()).not.toEqual(before));
    const logRequests = async () =>
      (await cluster.requests()).filter(
        ({ objectRef }) =>
          objectRef?.subresource === 'log' && objectRef.name.startsWith(`wait-${id}-`),
      );
    await eventually(async () => expect((await logRequests()).length).toBeGreaterThan(1));
    first.kill('SIGCONT');
    await eventually(async () => {
      const sql = `SELECT FROM millrace.launcher WHERE id = '${before[0].launcher_id}' AND lease_ends_at > now() + interval '3s'`;
      expect(await query(server.databaseUrl, sql)).toHaveLength(1);
    });
    finish();
    expect(await server.client.executions.wait(id)).toMatchObject({
      state: 'completed',
      attempt: 1,
    });
    expect(await logOf(id)).toBe('started\ndone\n');
  },
);

it('removes a Pod whose result nobody waits for', async () => {
  const { id } = await waiting();
  await query(
    server.databaseUrl,
    `UPDATE millrace.execution SET state = 'lost', launcher_id = NULL, ended_at = now(), sequence = sequence + 1 WHERE id = ${id}`,
  );
  // Destroying any definition brings the next sweep forward.
  await server.client.tasks.destroy('wait');
  await eventually(async () => expect(await podsOf(id)).toEqual([]));
});

it('runs stream apps as a Deployment and as StatefulSets, restarts one, and removes them', async () => {
  const library = pathToFileURL(resolve('dist/stream.js')).href;
  const program = server.file(
    'shout.mjs',
    `import { processor } from '${library}';
    console.log('listening');
    processor((text, { properties }) => text + properties.mark, { as: 'text' });`,
  );
  cluster.node.images.set('shout', [process.execPath, program]);
  await server.client.apps.register({ type: 'processor', name: 'shout', uri: 'docker:shout' });
  const { sink, lines } = driver.output();
  const name = await driver.deploy(
    `http --port=0 | one: shout --mark=! | two: shout --mark=? | ${sink}`,
    {
      'spring.cloud.dataflow.skipper.platformName': 'streams',
      'app.one.producer.partitionKeyExpression': 'payload',
      'deployer.two.count': '2',
      'deployer.two.kubernetes.servicePorts': '80',
    },
  );
  const workloads = async () => [
    (await inTasks('deployments', 'apis/apps/v1')).length,
    (await inTasks('statefulsets', 'apis/apps/v1')).length,
  ];
  expect(await workloads()).toEqual([1, 2]);
  const [service] = await inTasks('services');
  expect(service.metadata.name).toBe(`${name}-two`);
  await driver.post(name, ['a']);
  await eventually(() => expect(lines()).toEqual(['a!?']));

  const [{ attributes }] = await driver.instances(name, 'one');
  cluster.node.pod(attributes.pod).killForMemory();
  await eventually(async () =>
    expect((await driver.streams.logs(name))[`${name}.one`]).toBe('listening\nlistening\n'),
  );
  await driver.deployed(name);
  await eventually(async () =>
    expect(await driver.instances(name, 'one')).toMatchObject([
      { state: 'deployed', attributes: { restarts: '1' } },
    ]),
  );
  await driver.post(name, ['b']);
  await eventually(() => expect(lines()).toContain('b!?'));

  const before = await driver.instances(name, 'two');
  await driver.streams.update(name, { properties: { 'app.two.mark': '.' } });
  await eventually(async () => {
    const now = await driver.instances(name, 'two');
    expect(now).toMatchObject([{ state: 'deployed' }, { state: 'deployed' }]);
    expect(now[0].attributes.pod).not.toBe(before[0].attributes.pod);
  });
  expect(await inTasks('services')).toMatchObject([{ metadata: { uid: service.metadata.uid } }]);

  await driver.streams.destroy(name);
  await eventually(async () =>
    expect([
      await workloads(),
      await inTasks('pods'),
      await inTasks('secrets'),
      await inTasks('services'),
    ]).toEqual([[0, 0], [], [], []]),
  );
});
