// SCDF's probe keys, such as `livenessHttpProbePath`, as the probes of a Pod's spec.
import type { V1Container, V1Probe } from '@kubernetes/client-node';
import { invalidProperty } from './binder.js';
import type { PodOptions } from './options.js';
import { words } from './pod-template.js';

const KINDS = ['startup', 'liveness', 'readiness'] as const;
type Kind = (typeof KINDS)[number];
export type ProbeType = 'Http' | 'Tcp' | 'Command';
type Probes = Pick<V1Container, `${Kind}Probe`>;

type ProbeFields = Partial<
  Record<'Path' | 'Scheme' | 'Command', string> &
    Record<'Port' | 'Delay' | 'Period' | 'Timeout' | 'Failure' | 'Success', number>
>;

const TIMES = {
  Delay: 'number',
  Period: 'number',
  Timeout: 'number',
  Failure: 'number',
  Success: 'number',
};
const HTTP_FIELDS = { Path: 'string', Scheme: 'Scheme', Port: 'Port', ...TIMES };
/** A key that names no type is an older spelling of the HTTP one. */
const FIELDS = {
  '': HTTP_FIELDS,
  Http: HTTP_FIELDS,
  Tcp: { Port: 'Port', ...TIMES },
  Command: { Command: 'string', ...TIMES },
};

/** Each key, with its type. */
export const PROBE_KEYS: Record<string, string> = Object.fromEntries(
  KINDS.flatMap((kind) =>
    Object.entries(FIELDS).flatMap(([type, fields]) =>
      Object.entries(fields).map(([field, form]) => [`${kind}${type}Probe${field}`, form]),
    ),
  ),
);

/** An app has as long to start as in SCDF, but is asked from the first moment. */
const DEFAULTS: Record<Kind, ProbeFields> = {
  startup: { Path: '/actuator/health', Period: 3, Failure: 30 },
  liveness: { Path: '/actuator/health', Period: 60 },
  readiness: { Path: '/actuator/info', Period: 10 },
};

/** An app may serve no port, so it has only the probes that its properties ask for. */
export function probesOf(options: PodOptions, appPort: number | undefined): Probes {
  if (options.probeCredentialsSecret)
    throw invalidProperty(
      'kubernetes.probeCredentialsSecret',
      "would put a secret into the Pod's spec",
      'Open the health endpoints, or use kubernetes.probeType=TCP.',
    );
  const { probeType: type = 'Http' } = options;
  const given = (kind: Kind): ProbeFields =>
    Object.fromEntries(
      (type === 'Http' ? [type, ''] : [type]).flatMap((spelling) =>
        Object.keys(FIELDS[type]).flatMap((field) => {
          const value = (options as Record<string, unknown>)[`${kind}${spelling}Probe${field}`];
          return value === undefined ? [] : [[field, value]];
        }),
      ),
    );
  const isGiven = (kind: Kind): boolean => Object.keys(given(kind)).length > 0;
  const isWanted = (kind: Kind): boolean =>
    isGiven(kind) || (options.probeType !== undefined && type !== 'Command');
  const made = (kind: Kind, base: ProbeFields = {}): V1Probe =>
    probe(kind, type, { Port: appPort, ...DEFAULTS[kind], ...base, ...given(kind) });

  // As in SCDF, a liveness probe begins only after a startup probe, or it would kill a slow starter.
  const { Path = DEFAULTS.startup.Path, Port = appPort, Scheme, Command } = given('liveness');
  const guardsStart = isWanted('startup') || isWanted('liveness');
  return {
    startupProbe:
      options.startupProbe ??
      (guardsStart ? made('startup', { Path, Port, Scheme, Command }) : undefined),
    livenessProbe: options.livenessProbe ?? (isWanted('liveness') ? made('liveness') : undefined),
    readinessProbe:
      options.readinessProbe ?? (isWanted('readiness') ? made('readiness') : undefined),
  };
}

function probe(kind: Kind, type: ProbeType, fields: ProbeFields): V1Probe {
  const missing = (field: string): never => {
    throw invalidProperty(`kubernetes.${kind}${type}Probe${field}`, 'is missing', 'Give it.');
  };
  const port = (): number => fields.Port ?? missing('Port');
  return {
    ...(type === 'Http' && { httpGet: { path: fields.Path, port: port(), scheme: fields.Scheme } }),
    ...(type === 'Tcp' && { tcpSocket: { port: port() } }),
    ...(type === 'Command' && { exec: { command: words(fields.Command) ?? missing('Command') } }),
    initialDelaySeconds: fields.Delay,
    periodSeconds: fields.Period,
    timeoutSeconds: fields.Timeout ?? 5,
    failureThreshold: fields.Failure,
    successThreshold: fields.Success,
  };
}
