import type { Links } from './hal.js';
import type { LockResource } from './locks.js';

export const EXECUTION_STATES = [
  'queued',
  'starting',
  'running',
  'completed',
  'failed',
  'stopped',
  'lost',
] as const;
export type ExecutionState = (typeof EXECUTION_STATES)[number];

/** `lost` is final for those who wait, though a launcher that returns can still correct it. */
export function isFinal(state: ExecutionState): boolean {
  return state !== 'queued' && state !== 'starting' && state !== 'running';
}

export type TaskExecutionStatus = 'UNKNOWN' | 'RUNNING' | 'COMPLETE' | 'ERROR';

/** The four-valued status that SCDF's clients know. */
export function taskExecutionStatus(state: ExecutionState): TaskExecutionStatus {
  if (isFinal(state)) return state === 'completed' ? 'COMPLETE' : 'ERROR';
  return state === 'running' ? 'RUNNING' : 'UNKNOWN';
}

/** From the lowest precedence to the highest. */
export type PropertySource =
  'platform' | 'definition' | 'common' | 'saved' | 'carried-over' | 'launch';

export type SchemaTarget = 'boot2' | 'boot3';

export interface AttemptResource {
  attempt: number;
  state: ExecutionState;
  startTime: string | null;
  endTime: string | null;
  /** 128 plus the signal's number when a signal ended the task. Only a completed one has 0. */
  exitCode: number | null;
  signal: string | null;
  exitMessage: string | null;
  /** Why it did not complete, or why it waits. */
  reason: string | null;
}

export interface ThinExecutionResource extends AttemptResource {
  executionId: number;
  taskName: string;
  errorMessage: string | null;
  externalExecutionId: string | null;
  parentExecutionId: number | null;
  taskExecutionStatus: TaskExecutionStatus;
  schemaTarget: SchemaTarget;
  createTime: string;
  /** The execution that this one waits for, if it waits for one. */
  waitingFor: number | null;
  /** False for a program that Millrace did not start: its state is what it says of itself. */
  supervised: boolean;
  _links?: Links;
}

export interface ExecutionResource extends ThinExecutionResource {
  arguments: string[];
  jobExecutionIds: number[];
  resourceUrl: string | null;
  appProperties: Record<string, string> | null;
  deploymentProperties: Record<string, string> | null;
  platformName: string | null;
  composed: boolean;
  definitionRevision: number | null;
  appName: string | null;
  appVersion: string | null;
  propertySources: Record<'app' | 'deployer', Record<string, PropertySource>>;
  priority: number;
  /** The deployer property `type`, or else the app's name. */
  type: string | null;
  groupId: string;
  dataSource: string | null;
  interval: string | null;
  context: Record<string, string>;
  /** Those that it holds or waits for now. */
  locks: LockResource[];
  stopRequested: boolean;
  outputs: Record<string, string>;
  attempts: AttemptResource[];
  taskId: string | null;
  correlationId: string | null;
  idempotencyKey: string | null;
}

export interface LaunchReceipt {
  executionId: number;
  schemaTarget: SchemaTarget;
  /** True when the idempotency key had already launched this execution. */
  duplicate: boolean;
  /** Parts of the request that had no effect. */
  warnings: string[];
}

export interface PlatformLoad {
  name: string;
  type: string;
  maximumTaskExecutions: number;
  runningExecutionCount: number;
  queuedExecutionCount: number;
}

/** A message on `task-events`: Spring Cloud Task's payload, and what Millrace adds to it. */
export interface TaskEvent extends Omit<
  ThinExecutionResource,
  'taskExecutionStatus' | 'schemaTarget' | 'waitingFor' | 'supervised' | '_links'
> {
  arguments: string[];
  eventId: string;
  /** Rises by one with each event of an execution. */
  sequence: number;
  outputs: Record<string, string> | null;
  taskId: string | null;
  correlationId: string | null;
  /** The deployer property `type`, or else the app's name. */
  type: string | null;
}

export interface PlatformResource {
  name: string;
  type: string;
  description: string;
  options: unknown[];
}
