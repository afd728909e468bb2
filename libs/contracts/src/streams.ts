import type { AppType, AppVersion } from './apps.js';

export const STREAM_EVENTS = 'stream-events';

/** The header by which a message is known again when a source or a broker repeats it. */
export const MESSAGE_ID = 'millrace_id';

/** `unknown` is never stored: it is how any other state reads while no stream runner is at work. */
export type StreamState =
  'deploying' | 'deployed' | 'undeployed' | 'partial' | 'failed' | 'unknown';
export type InstanceState = 'deploying' | 'deployed' | 'failed';

/** Published whenever a stream's state changes. */
export interface StreamEvent {
  eventId: string;
  streamName: string;
  state: StreamState;
  previousState: StreamState;
  reason: string | null;
  time: string;
}

/** The state of an app or a stream, from those of its instances. */
export function combinedState(states: StreamState[]): StreamState {
  if (states.includes('unknown')) return 'unknown';
  if (states.includes('failed')) return states.includes('deployed') ? 'partial' : 'failed';
  return states.includes('deploying') ? 'deploying' : 'deployed';
}

export interface StreamInput {
  destination: string;
  group: string;
  /** How many partitions the instances share; null when they compete for one queue. */
  partitions: number | null;
  deadLetterName?: string;
  concurrency: number;
  prefetch: number;
  retry: {
    maxAttempts?: number;
    backOffInitialInterval?: number;
    backOffMultiplier?: number;
    backOffMaxInterval?: number;
  };
}

export interface StreamOutput {
  destination: string;
  contentType?: string;
  /** The next app's group, which must exist before the first message is sent. */
  reader: Pick<StreamInput, 'group' | 'partitions' | 'deadLetterName'> | null;
  partitioning: { keyExpression: string; count: number } | null;
}

/** Everything about one app of a release. Secrets are still references. */
export interface StreamAppPlan {
  label: string;
  app: Omit<AppVersion, 'defaultVersion'>;
  /** An image of a Spring app counts as a `jar`, and any other as an `executable`. */
  kind: 'built-in' | 'jar' | 'script' | 'executable';
  /** The account that runs it in a container. Without one it runs on the runner's machine. */
  platform?: string;
  count: number;
  properties: Record<string, string>;
  deployerProperties: Record<string, string>;
  input: StreamInput | null;
  output: StreamOutput | null;
}

export interface StreamDefinitionResource {
  name: string;
  dslText: string;
  originalDslText: string;
  description: string;
  status: StreamState;
  /** Names the cause when an app has failed. */
  statusDescription: string;
}

export interface StreamDeploymentResource {
  streamName: string;
  dslText: string;
  description: string;
  status: StreamState;
  statusDescription: string;
  /** SCDF's form: JSON of each app's effective properties, or empty. */
  deploymentProperties: string;
  /** The release that is deployed, or null. */
  version: number | null;
  /** The properties as they were given, with secrets masked. */
  properties: Record<string, string>;
}

export interface StreamReleaseResource {
  name: string;
  version: number;
  info: {
    status: { statusCode: 'DEPLOYED' | 'DELETED' | 'FAILED' | 'UNKNOWN' };
    firstDeployed: string;
    lastDeployed: string;
    deleted: string | null;
    description: string;
  };
  pkg: { metadata: { name: string; version: string } };
  /** `raw` is JSON of the properties as they were given. */
  configValues: { raw: string };
  manifest: { data: string };
  platformName: string;
}

export interface StreamAppResource extends Pick<AppVersion, 'name' | 'version' | 'uri'> {
  type: AppType;
  label: string;
}

export interface InstanceStatusResource {
  instanceId: string;
  state: StreamState;
  guid: string;
  /** Such as `restarts`, `reason`, `host`, `port` and `url`. */
  attributes: Record<string, string>;
}

export interface AppStatusResource {
  /** `<stream>.<label>` */
  deploymentId: string;
  /** The app's label. */
  name: string;
  streamName: string;
  state: StreamState;
  instances: { _embedded: { appInstanceStatusResourceList: InstanceStatusResource[] } };
}

export interface StreamStatusResource {
  name: string;
  version: string | null;
  applications: { _embedded?: { appStatusResourceList: AppStatusResource[] } };
}

export interface StreamPlatformResource {
  id: string;
  name: string;
  type: string;
  description: string;
  options: unknown[];
}
