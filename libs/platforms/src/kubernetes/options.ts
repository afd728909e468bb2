import type {
  V1Affinity,
  V1Container,
  V1Lifecycle,
  V1PodSecurityContext,
  V1Probe,
  V1SecurityContext,
  V1Toleration,
  V1Volume,
  V1VolumeMount,
} from '@kubernetes/client-node';
import { relaxed } from '@millrace/settings';
import { ENTRY_POINT_STYLES, type EntryPointStyle } from '../entry-point.js';
import { DeployerProperties, mebibytes } from '../remote/deployer-properties.js';
import { bind, invalidProperty, type Models, treeOf } from './binder.js';
import { PROBE_KEYS, type ProbeType } from './probes.js';

type Pairs = Record<string, string>;
type Amounts = Partial<
  Record<'cpu' | 'memory' | 'ephemeralStorage' | 'gpuVendor' | 'gpuCount', string>
>;

interface KeyRef {
  envVarName?: string;
  secretName?: string;
  configMapName?: string;
  dataKey?: string;
}

/** SCDF's form, which has second names for some fields. */
export interface InitContainer extends Pick<
  V1Container,
  'image' | 'command' | 'args' | 'volumeMounts' | 'resources' | 'securityContext'
> {
  name?: string;
  containerName?: string;
  imageName?: string;
  commands?: string[];
  environmentVariables?: string[];
}

/** The deployer properties under `kubernetes.`, by SCDF's names. */
export type PodOptions = Partial<{
  limits: Amounts;
  requests: Amounts;
  imagePullPolicy: string;
  imagePullSecret: string;
  imagePullSecrets: string[];
  entryPointStyle: EntryPointStyle;
  containerCommand: string;
  containerSecurityContext: V1SecurityContext;
  environmentVariables: string[];
  secretRefs: string[];
  configMapRefs: string[];
  secretKeyRefs: KeyRef[];
  configMapKeyRefs: KeyRef[];
  volumes: V1Volume[];
  volumeMounts: V1VolumeMount[];
  taskServiceAccountName: string;
  deploymentServiceAccountName: string;
  podAnnotations: Pairs;
  jobAnnotations: Pairs;
  deploymentLabels: Pairs;
  nodeSelector: Pairs;
  tolerations: V1Toleration[];
  affinity: V1Affinity;
  podSecurityContext: V1PodSecurityContext;
  initContainer: InitContainer;
  initContainers: InitContainer[];
  additionalContainers: V1Container[];
  priorityClassName: string;
  terminationGracePeriodSeconds: number;
  createJob: boolean;
  restartPolicy: string;
  backoffLimit: number;
  ttlSecondsAfterFinished: number;
  startTimeout: number;
  silentNodeTimeout: number;
  outputsImage: string;
  readinessProbe: V1Probe;
  livenessProbe: V1Probe;
  startupProbe: V1Probe;
  probeType: ProbeType;
  probeCredentialsSecret: string;
  containerPorts: number[];
  servicePorts: number[];
  serviceAnnotations: Pairs;
  createLoadBalancer: boolean;
  createNodePort: boolean | number;
  hostNetwork: boolean;
  shareProcessNamespace: boolean;
  lifecycle: V1Lifecycle;
}>;

const PAIRS = '{ [key: string]: string; }';
const TEXTS = 'Array<string>';
const AMOUNTS = { cpu: 'Quantity', memory: 'Quantity', ephemeralStorage: 'Quantity' };

const MODELS: Models = {
  PodOptions: {
    limits: 'Limits',
    requests: 'Requests',
    imagePullPolicy: 'PullPolicy',
    imagePullSecret: 'string',
    imagePullSecrets: TEXTS,
    entryPointStyle: 'EntryPointStyle',
    containerCommand: 'string',
    containerSecurityContext: 'V1SecurityContext',
    environmentVariables: TEXTS,
    secretRefs: TEXTS,
    configMapRefs: TEXTS,
    secretKeyRefs: 'Array<SecretKeyRef>',
    configMapKeyRefs: 'Array<ConfigMapKeyRef>',
    volumes: 'Array<V1Volume>',
    volumeMounts: 'Array<V1VolumeMount>',
    taskServiceAccountName: 'string',
    deploymentServiceAccountName: 'string',
    podAnnotations: PAIRS,
    jobAnnotations: PAIRS,
    deploymentLabels: PAIRS,
    nodeSelector: PAIRS,
    tolerations: 'Array<V1Toleration>',
    affinity: 'V1Affinity',
    podSecurityContext: 'V1PodSecurityContext',
    initContainer: 'InitContainer',
    initContainers: 'Array<InitContainer>',
    additionalContainers: 'Array<V1Container>',
    priorityClassName: 'string',
    terminationGracePeriodSeconds: 'number',
    createJob: 'boolean',
    restartPolicy: 'RestartPolicy',
    backoffLimit: 'number',
    ttlSecondsAfterFinished: 'number',
    startTimeout: 'Duration',
    silentNodeTimeout: 'Duration',
    outputsImage: 'string',
    readinessProbe: 'V1Probe',
    livenessProbe: 'V1Probe',
    startupProbe: 'V1Probe',
    probeType: 'ProbeType',
    probeCredentialsSecret: 'string',
    containerPorts: 'Array<Port>',
    servicePorts: 'Array<Port>',
    serviceAnnotations: PAIRS,
    createLoadBalancer: 'boolean',
    createNodePort: 'BooleanOrPort',
    hostNetwork: 'boolean',
    shareProcessNamespace: 'boolean',
    lifecycle: 'V1Lifecycle',
  } satisfies Record<keyof PodOptions, string>,
  Limits: { ...AMOUNTS, gpuVendor: 'string', gpuCount: 'Quantity' },
  Requests: AMOUNTS,
  PullPolicy: ['Always', 'IfNotPresent', 'Never'],
  EntryPointStyle: [...ENTRY_POINT_STYLES],
  RestartPolicy: ['Never', 'OnFailure'],
  ProbeType: ['Http', 'Tcp', 'Command'],
  Scheme: ['HTTP', 'HTTPS'],
  ProbeKeys: PROBE_KEYS,
  SecretKeyRef: { envVarName: 'string', secretName: 'string', dataKey: 'string' },
  ConfigMapKeyRef: { envVarName: 'string', configMapName: 'string', dataKey: 'string' },
  InitContainer: {
    name: 'string',
    containerName: 'string',
    image: 'string',
    imageName: 'string',
    command: TEXTS,
    commands: TEXTS,
    args: TEXTS,
    environmentVariables: TEXTS,
    volumeMounts: 'Array<V1VolumeMount>',
    resources: 'V1ResourceRequirements',
    securityContext: 'V1SecurityContext',
  },
};

/** These tune parts of SCDF that Millrace does without, such as CronJobs. */
const UNUSED = new Set(
  [
    'cron',
    'statefulSet',
    'statefulSetInitContainerImageName',
    'minutesToWaitForLoadBalancer',
    'maxTerminatedErrorRestarts',
    'maxCrashLoopBackOffRestarts',
  ].map(relaxed),
);

const PROBE_KEY = /^(startup|liveness|readiness)(http|tcp|command)?probe[a-z]/;

/** SCDF has other places for these in a launch and in an account. */
const MOVED: [RegExp, string][] = [
  [/^deployment\.(?=node-?selector$)/i, ''],
  [/^(?=(node|pod|pod-?anti)-?affinity\b)/i, 'affinity.'],
];

/** `all` includes the account's. As in SCDF, a launch adds to the account's lists. */
export function podOptions(all: Pairs, ofAccount: Pairs): PodOptions {
  const own = Object.entries(all).filter(([key, value]) => ofAccount[key] !== value);
  return merged(read(ofAccount), read(Object.fromEntries(own))) as PodOptions;
}

function read(properties: Pairs): PodOptions {
  const entries = Object.entries(properties).flatMap(([written, value]): [string, string][] => {
    const [, prefix = '', rest = ''] = /^([^.]+)\.(.+)$/s.exec(written) ?? [];
    if (
      relaxed(prefix) !== 'kubernetes' ||
      UNUSED.has(relaxed(rest.replace(/[.[].*/s, ''))) ||
      value === ''
    )
      return [];
    if (value.includes('${secret:'))
      throw invalidProperty(
        written,
        'names a secret',
        'Use kubernetes.secretKeyRefs, or an app property.',
      );
    return [[MOVED.reduce((key, [from, to]) => key.replace(from, to), rest), value]];
  });
  // Apart, so that the error for an unknown key does not list them all.
  const models = Map.groupBy(entries, ([key]) =>
    PROBE_KEY.test(relaxed(key)) ? 'ProbeKeys' : 'PodOptions',
  );
  const parts = [...models].map(([model, own]) => bind(treeOf(own), model, 'kubernetes', MODELS));
  const options = Object.assign({}, ...parts) as PodOptions;
  return merged({ limits: commonLimits(properties) }, options) as PodOptions;
}

/** From `memory`, `cpu` and `disk`, which every platform knows. */
function commonLimits(properties: Pairs): Amounts {
  const common = new DeployerProperties(properties);
  const [memory, disk] = [common.read(mebibytes, 'memory'), common.read(mebibytes, 'disk')];
  return {
    ...(memory && { memory: `${memory}Mi` }),
    ...(disk && { ephemeralStorage: `${disk}Mi` }),
    ...(properties.cpu && { cpu: bind(properties.cpu, 'Quantity', 'cpu', {}) as string }),
  };
}

function merged(base: unknown, over: unknown, depth = 0): unknown {
  if (typeof base !== 'object' || typeof over !== 'object' || !base || !over) return over ?? base;
  if (Array.isArray(base) && Array.isArray(over)) {
    if (depth > 1) return over;
    const replaced = new Set(over.map(identity));
    return [...base.filter((item) => !replaced.has(identity(item))), ...over];
  }
  const below = new Map(Object.entries(base));
  const above = Object.entries(over).map(([key, value]) => [
    key,
    merged(below.get(key), value, depth + 1),
  ]);
  return { ...base, ...Object.fromEntries(above) };
}

function identity(item: string | number | Pairs): string | undefined {
  if (typeof item !== 'object') return String(item).split('=')[0];
  return item.mountPath ?? item.name ?? item.envVarName ?? item.key ?? JSON.stringify(item);
}
