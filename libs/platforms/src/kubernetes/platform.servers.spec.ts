import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { connect, createServer } from 'node:net';
import { eventually, installChart, startKubernetes, TASK_NAMESPACE } from '@millrace/testing';
import { containerSpec, firstLine, idOf, outputOf, run, shell } from '../fixtures/tasks.js';
import { platformContract } from '../platform.contract.js';
import { kubernetes } from './index.js';

const PODS = `/api/v1/namespaces/${TASK_NAMESPACE}/pods`;
const JOBS = `/apis/batch/v1/namespaces/${TASK_NAMESPACE}/jobs`;
const FOREVER = 'echo ready; while :; do sleep 0.05; done';

let cluster, kubeconfig, installationId, opened;

beforeAll(async () => {
  cluster = await startKubernetes({ watchCache: false });
  await installChart(cluster);
  kubeconfig = await cluster.loginOf('millrace', 'millrace-launcher');
  cluster.node.images.set('busybox', []);
}, 300_000);
afterAll(() => cluster?.stop());
beforeEach(() => void ([installationId, opened] = [randomUUID(), []]));
afterEach(() => Promise.all(opened.map((platform) => platform.close())));

const accountOf = (connection = {}) => ({
  name: 'test',
  type: 'kubernetes',
  connection: { kubeconfig, namespace: TASK_NAMESPACE, ...connection },
  deployerProperties: { 'kubernetes.taskServiceAccountName': 'millrace-task' },
});

async function open(connection?) {
  opened.push(await kubernetes.open(accountOf(connection), { installationId, log: () => {} }));
  return opened.at(-1);
}

const specOf = (local) => containerSpec(local, { args: [local.command, ...local.args] });

function script(text, options = {}, overrides = {}) {
  const entries = Object.entries(options).map(([key, value]) => [`kubernetes.${key}`, value]);
  return { ...specOf(shell(text)), deployerProperties: Object.fromEntries(entries), ...overrides };
}

async function objectsOf({ executionId }, path = PODS) {
  return (await cluster.api.call('GET', `${path}?labelSelector=millrace/execution=${executionId}`))
    .items;
}

async function running(platform, spec) {
  const task = await platform.start(spec);
  await firstLine(task);
  const [pod] = await objectsOf(spec);
  return { task, pod, name: pod.metadata.name };
}

describe("Kubernetes, under the chart's role", () => platformContract(open, specOf));

describe('a Pod', () => {
  it('has what its deployer properties ask for, and no secret value', async () => {
    const create = (kind, body) =>
      cluster.api.call('POST', `/api/v1/namespaces/${TASK_NAMESPACE}/${kind}`, body);
    await create('secrets', { metadata: { name: 'login' }, stringData: { USER_NAME: 'ann' } });
    await create('configmaps', { metadata: { name: 'region' }, data: { REGION: 'north' } });
    const spec = script(
      'echo $A $B $USER_NAME $REGION $WHO $WHERE $DB_PASSWORD $TOKEN $0 $1 | tr a-z A-Z',
      {
        'limits.memory': '512Mi',
        'requests.cpu': '100m',
        'environment-variables': "A=1,B='x,y'",
        secretRefs: 'login',
        configMapRefs: '[region]',
        secretKeyRefs: "[{envVarName: 'WHO', secretName: 'login', dataKey: 'USER_NAME'}]",
        configMapKeyRefs: '[{envVarName: WHERE, configMapName: region, dataKey: REGION}]',
        volumes: "[{name: data, hostPath: {path: '/srv/data'}}]",
        volumeMounts: "[{name: data, mountPath: /data, readOnly: 'true'}]",
        nodeSelector: 'disk:ssd',
        tolerations: '[{key: spot, operator: Exists}]',
        deploymentLabels: 'team:billing',
        podAnnotations: 'example.com/role:a:b',
        imagePullSecret: 'registry',
        podSecurityContext: '{runAsUser: 1234}',
        initContainer: "{containerName: first, imageName: busybox, commands: ['true']}",
        additionalContainers:
          "[{name: proxy, image: busybox, command: [sh, -c, 'trap exit TERM; sleep 600 & wait']}]",
      },
      { secretProperties: { 'db.password': 'hunter2' }, secretEnv: { TOKEN: 'opensesame' } },
    );
    spec.args.push('--api.password=swordfish', '$(TOKEN)');
    const { output } = await run(await open(), spec);
    expect(output).toBe(
      '1 X,Y ANN NORTH ANN NORTH HUNTER2 OPENSESAME --API.PASSWORD=SWORDFISH $(TOKEN)\n',
    );

    const [pod] = await objectsOf(spec);
    expect(JSON.stringify(pod)).not.toMatch(/hunter2|opensesame|swordfish/);
    expect(pod.metadata).toMatchObject({
      labels: { team: 'billing', 'task-name': 'contract' },
      annotations: { 'example.com/role': 'a:b' },
    });
    expect(pod.spec).toMatchObject({
      serviceAccountName: 'millrace-task',
      imagePullSecrets: [{ name: 'registry' }],
      securityContext: { runAsUser: 1234 },
      tolerations: expect.arrayContaining([{ key: 'spot', operator: 'Exists' }]),
      volumes: [{ hostPath: { path: '/srv/data' } }, { emptyDir: {} }],
      initContainers: [{ name: 'first' }, { name: 'proxy', restartPolicy: 'Always' }, {}],
      containers: [
        {
          resources: { limits: { memory: '512Mi' }, requests: { cpu: '100m' } },
          volumeMounts: [{ mountPath: '/data', readOnly: true }, {}],
        },
      ],
    });
  });

  it.each([
    ['exec', '--day=1 x||'],
    ['shell', 'x|1|'],
    ['boot', 'x||{"day":"1"}'],
  ])('passes properties in the %s style', async (entryPointStyle, expected) => {
    const containerCommand = `sh -c 'printf %s "$*|$DAY|$SPRING_APPLICATION_JSON"' sh`;
    const spec = script(
      '',
      { entryPointStyle, containerCommand },
      { properties: { day: '1' }, args: ['x'] },
    );
    expect((await run(await open(), spec)).output).toBe(expected);
  });

  it('goes with its Secret once it is forgotten', async () => {
    const spec = script('true', {}, { secretEnv: { TOKEN: 'x' } });
    const { task } = await run(await open(), spec);
    const [{ metadata }] = await objectsOf(spec);
    const secret = () =>
      cluster.api.call('GET', `/api/v1/namespaces/${TASK_NAMESPACE}/secrets/${metadata.name}`);
    await secret();
    task.forget();
    await eventually(() => expect(secret()).rejects.toMatchObject({ status: 404 }));
    expect(await objectsOf(spec)).toEqual([]);
  });

  it('is not run again by a launcher that wakes after another has finished the attempt', async () => {
    const spec = script('true');
    const task = await (await open()).start(spec, undefined, async () => false);
    expect(await task.exited).toMatchObject({ outcome: 'not-started' });
    expect((await objectsOf(spec))[0].spec.nodeName).toBeUndefined();
    task.forget();
    await eventually(async () => expect(await objectsOf(spec)).toEqual([]));
  });
});

describe('a task that cannot start says why:', () => {
  it.each([
    ['image', {}, { uri: 'docker:missing:1' }, /image missing:1 cannot be pulled.*not found/],
    ['node', { nodeSelector: 'disk:tape' }, {}, /cannot be scheduled: 0\/1 nodes.*selector/],
    ['Secret', { secretRefs: 'absent' }, {}, /CreateContainerConfigError.*absent/],
    ['service account', { taskServiceAccountName: 'nobody' }, {}, /refused.*"nobody" not found/],
    [
      'Pod for its Job',
      { taskServiceAccountName: 'nobody', createJob: 'true' },
      {},
      /made no Pod.*"nobody" not found/,
    ],
    [
      'successful init container',
      { initContainer: '{image: busybox, command: [sh, -c, exit 4]}' },
      {},
      /init container init exited with code 4/,
    ],
  ])('it has no %s', async (_what, options, overrides, reason) => {
    const { exit } = await run(
      await open(),
      script('true', { startTimeout: '3s', ...options }, overrides),
    );
    expect(exit).toMatchObject({ outcome: 'not-started', reason: expect.stringMatching(reason) });
  });

  it('it was stopped while it waited for a node', async () => {
    const [stopped, spec] = [new AbortController(), script('true', { nodeSelector: 'disk:tape' })];
    const starting = (await open()).start(spec, stopped.signal);
    await eventually(async () =>
      expect(JSON.stringify(await objectsOf(spec))).toContain('Unschedulable'),
    );
    stopped.abort();
    expect(await (await starting).exited).toMatchObject({ outcome: 'not-started' });
  });
});

describe('a task that the cluster ends', () => {
  const eviction = (name) => ({ apiVersion: 'policy/v1', kind: 'Eviction', metadata: { name } });
  it.each([
    [/out of memory.*64Mi/, (name) => cluster.node.pod(name).killForMemory()],
    [/evicted: The node was low/, (name) => cluster.node.pod(name).evict()],
    [
      /evicted \(EvictionByEvictionAPI/,
      (name) => cluster.api.call('POST', `${PODS}/${name}/eviction`, eviction(name)),
    ],
    [/The Pod was deleted/, (name) => cluster.api.call('DELETE', `${PODS}/${name}`)],
  ])('fails with %s even if it exits with 0, and keeps its log', async (failure, end) => {
    const spec = script(`trap 'exit 0' TERM; ${FOREVER}`, { 'limits.memory': '64Mi' });
    const { task, name } = await running(await open(), spec);
    await end(name);
    expect(await task.exited).toMatchObject({
      failure: expect.stringMatching(failure),
      interruptedBy: null,
    });
    expect(outputOf(task)).toBe('ready\n');
  });

  it('is told from one that had finished, when both were deleted while no launcher ran', async () => {
    const [first, finished, killed] = [await open(), script('true'), script(FOREVER)];
    await run(first, finished);
    await running(first, killed);
    await first.close();
    for (const spec of [finished, killed])
      await cluster.api.call('DELETE', `${PODS}/${(await objectsOf(spec))[0].metadata.name}`);
    const exitOf = async (spec) => (await (await open()).attach(idOf(spec), new Date())).exited;
    expect(await exitOf(killed)).toMatchObject({ failure: 'The Pod was deleted.' });
    expect(await exitOf(finished)).not.toHaveProperty('failure');
  });
});

describe('a Job', () => {
  it('makes one Pod even if that is deleted, and is removed', async () => {
    const spec = script(FOREVER, { createJob: 'true', jobAnnotations: 'owner:ann' });
    const { task, name } = await running(await open(), spec);
    await cluster.api.call('DELETE', `${PODS}/${name}`);
    expect(await task.exited).toMatchObject({ failure: 'The Pod was deleted.' });
    await eventually(async () =>
      expect(await objectsOf(spec, JOBS)).toMatchObject([
        { metadata: { annotations: { owner: 'ann' } }, status: { failed: 1 } },
      ]),
    );
    expect(await objectsOf(spec)).toHaveLength(1);
    task.forget();
    await eventually(async () =>
      expect([await objectsOf(spec), await objectsOf(spec, JOBS)]).toEqual([[], []]),
    );
  });

  it('stays for its time to live, outside the watch', async () => {
    const platform = await open();
    const spec = script('exit 3', { createJob: 'true', ttlSecondsAfterFinished: '600' });
    const { task, exit } = await run(platform, spec);
    expect(exit).toMatchObject({ code: 3 });
    task.forget();
    await eventually(async () => expect(await platform.attempts()).toEqual([]));
    expect(await objectsOf(spec)).toMatchObject([{ status: { phase: 'Failed' } }]);
  });
});

describe('a launcher that is cut off', () => {
  let proxy, sockets, isCut;
  beforeEach(async () => {
    [sockets, isCut] = [[], false];
    proxy = createServer((near) => {
      if (isCut) return near.destroy();
      const far = connect(Number(new URL(cluster.api.url).port), '127.0.0.1');
      sockets.push(...[near, far].map((socket) => socket.on('error', () => {})));
      near.pipe(far).pipe(near);
    });
    await once(proxy.listen(0, '127.0.0.1'), 'listening');
  });
  const cut = () => ((isCut = true), sockets.forEach((socket) => socket.destroy()));
  afterEach(() => (cut(), proxy.close()));
  const lists = async () =>
    (await cluster.requests()).filter(
      ({ verb, objectRef }) => verb === 'list' && objectRef.resource === 'pods',
    ).length;

  it.each([
    ['resumes its watch', false],
    ['lists again when its version has expired', true],
  ])('%s, and has each line of the log once', async (_what, expires) => {
    const server = `https://127.0.0.1:${proxy.address().port}`;
    const platform = await open({
      kubeconfig: await cluster.loginOf('millrace', 'millrace-launcher', server),
    });
    const spec = script(`trap 'echo bye; exit 5' USR1; ${FOREVER}`);
    const { task, name } = await running(platform, spec);
    const before = await lists();
    cut();
    process.kill(cluster.node.pod(name).containers.get('main').pid, 'SIGUSR1');
    await eventually(async () => expect((await objectsOf(spec))[0].status.phase).toBe('Failed'));
    if (expires) await cluster.expireVersions();
    isCut = false;
    expect(await task.exited).toMatchObject({ code: 5 });
    expect(outputOf(task)).toBe('ready\nbye\n');
    expect((await lists()) - before).toBe(expires ? 1 : 0);
  });
});

it('is probed for the rights that tasks need', async () => {
  await expect(kubernetes.probe(accountOf())).resolves.toContain(TASK_NAMESPACE);
  await expect(kubernetes.probe(accountOf({ namespace: 'millrace' }))).rejects.toThrow(
    'may not: create pods',
  );
});
