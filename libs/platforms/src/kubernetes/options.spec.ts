import { kubernetes } from './index.js';
import { objectName } from './names.js';
import { podOptions } from './options.js';
import { probesOf } from './probes.js';
import * as fc from 'fast-check';
import { LogCursor } from './log-reader.js';

const under = (options) =>
  Object.fromEntries(Object.entries(options).map(([key, value]) => [`kubernetes.${key}`, value]));
const sourced = (properties) =>
  Object.fromEntries(Object.entries(properties).map(([key, value]) => [key, { value }]));

function check(options, { uri = 'docker:app', properties = {}, args = [] } = {}) {
  const plan = {
    app: { uri },
    args,
    appProperties: sourced(properties),
    deployerProperties: sourced(under(options)),
  };
  return () => kubernetes.check('task', plan, { deployerProperties: {} });
}

it("adds a launch's lists to its account's, which a settings file gives in parts", () => {
  const account = under({
    'volumes[0].name': 'keys',
    'volumes[0].secret.secret-name': 'keys',
    'volumes[0].secret.default-mode': '0440',
    'volumes[1].name': 'data',
    'environment-variables': 'A=1,B=2',
    'limits.memory': '1Gi',
    'limits.cpu': '2',
    'pod-annotations.example.com/team': 'billing',
    'cron.concurrencyPolicy': 'Forbid',
  });
  const own = under({
    volumes: '[{name: data, nfs: {server: files, path: /}}]',
    environmentVariables: 'B=3',
    'deployment.nodeSelector': 'disk: ssd',
  });
  expect(podOptions({ ...account, ...own, memory: '2g' }, account)).toEqual({
    volumes: [
      { name: 'keys', secret: { secretName: 'keys', defaultMode: 0o440 } },
      { name: 'data', nfs: { server: 'files', path: '/' } },
    ],
    environmentVariables: ['A=1', 'B=3'],
    limits: { memory: '2048Mi', cpu: '2' },
    podAnnotations: { 'example.com/team': 'billing' },
    nodeSelector: { disk: 'ssd' },
  });
});

it.each([
  [{ podSecurityContext: '{runAsRoot: false}' }, 'podSecurityContext.runAsRoot is not known'],
  [{ 'limits.memory': '1GB' }, 'limits.memory cannot be "1GB"'],
  [{ volumes: '[{name: a' }, 'volumes is not valid YAML'],
  [{ nodeSelector: 'disk=ssd' }, 'not a list of pairs'],
  [{ restartPolicy: 'Always' }, 'cannot be "Always"'],
  [{ environmentVariables: 'A' }, 'without a name'],
  [{ environmentVariables: 'A=${secret:key}' }, 'names a secret'],
  [{ secretKeyRefs: '[{envVarName: A}]' }, 'incomplete item'],
  [{ '__proto__.image': 'x' }, 'is not known'],
])('refuses %j at launch', (options, message) => expect(check(options)).toThrow(message));

describe("a stream's app", () => {
  const probes = (options) => probesOf(podOptions(under(options), {}), 8080);

  it('has no probe that it does not ask for', () => expect(probes({})).toEqual({}));

  it("has SCDF's probe keys in each spelling, and a startup probe before its liveness probe", () => {
    const httpGet = { path: '/alive', port: 8081, scheme: 'HTTPS' };
    expect(
      probes({
        livenessProbePath: '/alive',
        'liveness-http-probe-port': '8081',
        livenessHttpProbeScheme: 'https',
        livenessHttpProbeDelay: '20',
        startupHttpProbeFailure: '90',
        readinessTcpProbePort: '1',
      }),
    ).toEqual({
      startupProbe: { httpGet, periodSeconds: 3, timeoutSeconds: 5, failureThreshold: 90 },
      livenessProbe: { httpGet, initialDelaySeconds: 20, periodSeconds: 60, timeoutSeconds: 5 },
    });
  });

  it.each([
    [{ probeType: 'HTTP' }, { httpGet: { path: '/actuator/info', port: 8080 } }],
    [{ probeType: 'TCP', readinessTcpProbePort: '99' }, { tcpSocket: { port: 99 } }],
    [
      { probeType: 'COMMAND', readinessCommandProbeCommand: 'test -e "/a b"' },
      { exec: { command: ['test', '-e', '/a b'] } },
    ],
    [{ probeType: 'TCP', readinessProbe: '{grpc: {port: 7}}' }, { grpc: { port: 7 } }],
  ])('is ready by %j', (options, probe) =>
    expect(probes(options).readinessProbe).toMatchObject(probe),
  );

  it.each(
    [
      [{ livenessProbePaht: '/' }, 'livenessProbePaht is not known'],
      [{ probeType: 'command', readinessCommandProbeDelay: '1' }, 'ProbeCommand is missing'],
      [{ probeType: 'tcp' }, 'TcpProbePort is missing', { 'server.port': '-1' }],
      [{ probeCredentialsSecret: 'login' }, 'would put a secret'],
      [{ servicePorts: '80,65536' }, 'servicePorts[1] cannot be "65536"'],
      [{ createNodePort: 'true', createLoadBalancer: 'true' }, 'cannot go with'],
    ].map(([options, message, properties = {}]) => [options, message, properties]),
  )('is refused with %j', (options, message, properties) => {
    const plan = {
      app: { uri: 'docker:app' },
      kind: 'jar',
      properties,
      deployerProperties: under(options),
    };
    expect(() => kubernetes.apps.check(plan, { deployerProperties: {} })).toThrow(message);
  });
});

it('refuses an app that is no image', () => {
  expect(check({}, { uri: 'file:///app.jar' })).toThrow('only container images');
});

it.each([{ properties: { 'ld.preload': 'x' } }, { args: ['--java-tool-options=x'] }])(
  'keeps %j from becoming a variable that loads code',
  (launch) =>
    expect(check({ entryPointStyle: 'shell' }, launch)).toThrow('changes how programs are run'),
);

it.each(['my_task', '1st', 'last-', 'é', 'a'.repeat(64)])('refuses the task name %s', (name) => {
  expect(() => kubernetes.checkName(name)).toThrow('cannot be used on Kubernetes');
});

it('makes a valid name of any text', async () => {
  const isValid = (text, id) =>
    /^[a-z\d][-a-z\d]{1,50}[a-z\d]$/.test(objectName(text, `${id}-1`, 'tasks-0123456789ab'));
  await fc.assert(
    fc.property(
      fc.string({ unit: 'binary', maxLength: 255, size: 'max' }),
      fc.maxSafeNat(),
      isValid,
    ),
    { seed: 1 },
  );
});

it('gives each byte of a log once, wherever its replies break off', async () => {
  const line = fc.record({
    step: fc.constantFrom(-1, 0, 1, 700),
    text: fc.stringMatching(/^[a-z ]{0,6}$/),
  });
  const onceEach = (written, breaks) => {
    let time = Date.UTC(2030, 0, 1, 0, 0, 0, 500);
    const lines = written.map(({ step, text }) => ({
      at: new Date((time += step)),
      text: `${text}\n`,
    }));
    const cursor = new LogCursor();
    const replies = [...breaks, Infinity].map((length) => {
      const since = new Date(cursor.rewind() ?? 0);
      const reply = lines
        .filter(({ at }) => at >= since)
        .map(({ at, text }) => `${at.toISOString()} ${text}`)
        .join('');
      return [...reply.slice(0, length)].map((byte) => cursor.take(Buffer.from(byte))).join('');
    });
    expect(replies.join('')).toBe(lines.map(({ text }) => text).join(''));
  };
  await fc.assert(fc.property(fc.array(line), fc.array(fc.nat(300)), onceEach), {
    seed: 1,
    numRuns: 300,
  });
});
