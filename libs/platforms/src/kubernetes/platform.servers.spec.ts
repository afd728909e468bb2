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

describe('a task that cannot start', () => {
  // Together, as each waits for its time limit.
  it('says what it lacks', async () => {
    const nobody = { taskServiceAccountName: 'nobody' };
    const failingInit = { initContainer: '{image: busybox, command: [sh, -c, exit 4]}' };
    const cases = [
      [/image missing:1 cannot be pulled.*not found/, {}, { uri: 'docker:missing:1' }],
      [/cannot be scheduled: 0\/1 nodes.*selector/, { nodeSelector: 'disk:tape' }],
      [/CreateContainerConfigError.*absent/, { secretRefs: 'absent' }],
      [/refused.*"nobody" not found/, nobody],
      [/made no Pod.*"nobody" not found/, { ...nobody, createJob: 'true' }],
      [/init container init exited with code 4/, failingInit],
    ];
    const platform = await open();
    const runs = cases.map(([, options, overrides]) =>
      run(platform, script('true', { startTimeout: '6s', ...options }, overrides)),
    );
    expect((await Promise.all(runs)).map(({ exit }) => exit)).toMatchObject(
      cases.map(([reason]) => ({ outcome: 'not-started', reason: expect.stringMatching(reason) })),
    );
  });

  it('can be stopped while it waits for a node', async () => {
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

describe('a task whose node dies', () => {
  const taint = (...taints) =>
    cluster.api.call('PATCH', '/api/v1/nodes/played', { spec: { taints } });
  afterEach(() => taint());

  it('is of unknown fate once the cluster has evicted it, and the node stays silent', async () => {
    const spec = script(FOREVER, {
      terminationGracePeriodSeconds: '1',
      silentNodeTimeout: '1ms',
    });
    const { task, name } = await running(await open(), spec);
    await cluster.node.pod(name).die();
    // Pods tolerate the taint of an unreachable node for five minutes, and this one not at all.
    await taint({ key: 'dead', effect: 'NoExecute' });
    expect(await task.exited).toMatchObject({
      outcome: 'unknown',
      reason: expect.stringMatching(/DeletionByTaintManager.*node played has not confirmed/),
    });
    expect(outputOf(task)).toMatch(/^ready\n/);
  });

  const lostTrack = { name: 'main', image: '', imageID: '', ready: false, restartCount: 0 };
  it.each([
    // As the Pod garbage collector writes it, after a minute that the test spares.
    [
      'is removed from the cluster',
      { conditions: [{ type: 'DisruptionTarget', status: 'True', reason: 'DeletionByPodGC' }] },
      /DeletionByPodGC/,
    ],
    // As the kubelet and containerd write it.
    [
      'starts again',
      {
        containerStatuses: [
          {
            ...lostTrack,
            state: { terminated: { exitCode: 255, reason: 'Unknown', startedAt: new Date() } },
          },
        ],
      },
      /lost track/,
    ],
  ])('fails without an exit code when the node %s', async (_what, status, failure) => {
    const { task, name } = await running(await open(), script(FOREVER));
    await cluster.node.pod(name).die();
    await cluster.api.call('PATCH', `${PODS}/${name}/status`, {
      status: { ...status, phase: 'Failed' },
    });
    expect(await task.exited).toMatchObject({
      code: null,
      failure: expect.stringMatching(failure),
    });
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

describe("a stream's app", () => {
  const SERVICES = `/api/v1/namespaces/${TASK_NAMESPACE}/services`;
  let apps,
    lastId = 0;
  beforeEach(async () => {
    const login = await cluster.loginOf('millrace', 'millrace-stream-runner');
    const account = accountOf({ kubeconfig: login });
    account.deployerProperties['kubernetes.silentNodeTimeout'] = '1ms';
    apps = await kubernetes.apps.open(account, { installationId, log: () => {} });
    opened.push(apps);
  });

  /** Resolves once it is up. */
  async function deploy(stream, options = {}, overrides = {}) {
    const spec = script('', { containerCommand: `sh -c '${FOREVER}' sh`, ...options }, overrides);
    const [instanceId, until, news] = [++lastId, new AbortController(), []];
    const up = Promise.withResolvers();
    const observer = {
      position: 0,
      output: () => {},
      up: up.resolve,
      down: (reason) => news.push(reason),
    };
    const app = { ...spec, instanceId, stream, label: 'http', isSpring: true };
    apps.run(app, observer, until.signal).catch(up.reject);
    const remove = () => (until.abort(), apps.remove(instanceId));
    return { ...(await up.promise), news, remove };
  }

  it('has its probes, and a Service whose address outlives a release', async () => {
    const service = () => cluster.api.call('GET', `${SERVICES}/orders-http`);
    const first = await deploy(
      'Orders',
      {
        probeType: 'HTTP',
        createNodePort: '30080',
        servicePorts: '9100',
        serviceAnnotations: 'a:b',
      },
      { properties: { 'server.port': '9000' } },
    );
    expect(first.service).toBe(`orders-http.${TASK_NAMESPACE}.svc:9000`);
    const { spec, metadata } = await service();
    expect(metadata.annotations).toEqual({ a: 'b' });
    expect(spec).toMatchObject({
      type: 'NodePort',
      ports: [{ targetPort: 9000, nodePort: 30080 }, { port: 9100 }],
    });
    const pod = await cluster.api.call('GET', `${PODS}/${first.pod}`);
    expect(pod.metadata.labels).toMatchObject(spec.selector);
    expect(pod.spec.containers[0].livenessProbe.httpGet).toMatchObject({
      path: '/actuator/health',
      port: 9000,
    });

    await first.remove();
    const second = await deploy('Orders');
    expect((await service()).spec).toMatchObject({
      type: 'ClusterIP',
      clusterIP: spec.clusterIP,
      ports: [{ port: 8080 }],
    });
    await second.remove();
    await apps.withdraw({ stream: 'Orders', label: 'http' });
    await expect(service()).rejects.toMatchObject({ status: 404 });
  });

  it("leaves somebody else's Service of its name alone", async () => {
    await cluster.api.call('POST', SERVICES, {
      metadata: { name: 'taken-http' },
      spec: { ports: [{ port: 1 }] },
    });
    await expect(deploy('taken')).rejects.toThrow("taken-http that is not this app's");
    await apps.withdraw({ stream: 'taken', label: 'http' });
    expect((await cluster.api.call('GET', `${SERVICES}/taken-http`)).spec.ports).toMatchObject([
      { port: 1 },
    ]);
  });

  it('is down when its node is silent, and can still be removed', async () => {
    const { pod, news, remove } = await deploy('silent', { terminationGracePeriodSeconds: '1' });
    await cluster.node.pod(pod).die();
    // As the node controller writes it.
    const conditions = [{ type: 'Ready', status: 'False' }];
    await cluster.api.call('PATCH', `${PODS}/${pod}/status`, { status: { conditions } });
    await eventually(() =>
      expect(news).toContain('The Pod is no longer ready: played is not ready.'),
    );
    await remove();
  });
});

it('is probed for the rights that tasks need', async () => {
  await expect(kubernetes.probe(accountOf())).resolves.toContain(TASK_NAMESPACE);
  await expect(kubernetes.probe(accountOf({ namespace: 'millrace' }))).rejects.toThrow(
    'may not: create pods',
  );
});
