import type { ExecutionState, SchemaTarget } from './executions.js';
import type { Links } from './hal.js';

/** Tells a batch app which job execution to go on from. */
export const RESTART_JOB_VARIABLE = 'MILLRACE_RESTART_JOB_EXECUTION_ID';

export type JobStatus =
  | 'COMPLETED'
  | 'STARTING'
  | 'STARTED'
  | 'STOPPING'
  | 'STOPPED'
  | 'FAILED'
  | 'ABANDONED'
  | 'UNKNOWN';

export interface JobParameterDetail {
  identifying: boolean;
  value: string | number;
  type: 'STRING' | 'LONG' | 'DOUBLE' | 'DATE';
}

/** What the job and step objects of Spring Batch have in common. */
export interface BatchDetail {
  id: number;
  version: number;
  status: JobStatus;
  startTime: string | null;
  endTime: string | null;
  lastUpdated: string | null;
  exitStatus: { exitCode: string; exitDescription: string };
  /** Each member of `values` holds one key. Only the reply for a single step has any. */
  executionContext: { dirty: boolean; empty: boolean; values: Record<string, unknown>[] };
  failureExceptions: never[];
  jobParameters: { parameters: Record<string, JobParameterDetail> };
}

export interface StepDetail extends BatchDetail {
  stepName: string;
  jobExecutionId: number;
  readCount: number;
  writeCount: number;
  filterCount: number;
  commitCount: number;
  rollbackCount: number;
  readSkipCount: number;
  processSkipCount: number;
  writeSkipCount: number;
  skipCount: number;
  terminateOnly: boolean;
  summary: string;
}

export interface JobDetail extends BatchDetail {
  jobInstance: { id: number; jobName: string; version: number };
  stepExecutions: StepDetail[];
  createTime: string;
  jobConfigurationName: null;
  allFailureExceptions: never[];
}

export interface JobSummary {
  executionId: number;
  /** The instance's id. */
  jobId: number;
  taskExecutionId: number | null;
  name: string;
  stepExecutionCount: number;
  /** These three are for display, in UTC, and empty before the start. */
  startDate: string;
  startTime: string;
  duration: string;
  jobParameters: Record<string, string>;
  jobParametersString: string;
  restartable: boolean;
  abandonable: boolean;
  stoppable: boolean;
  /** Whether its task still has a definition. */
  defined: boolean;
  timeZone: 'UTC';
  schemaTarget: SchemaTarget;
  _links?: Links;
}

export interface JobExecutionResource extends JobSummary {
  jobExecution: JobDetail;
}

export interface ThinJobExecutionResource extends JobSummary {
  instanceId: number;
  startDateTime: string | null;
  /** Exact, where `duration` has whole seconds. */
  durationMs: number;
  status: JobStatus;
}

export interface JobInstanceResource {
  jobName: string;
  jobInstanceId: number;
  /** The newest come first. */
  jobExecutions: JobExecutionResource[];
  _links?: Links;
}

export interface StepPace {
  /** In milliseconds; so far, if the step is running. */
  duration: number;
  /** Items read in a second, over the whole of that time. */
  readRate: number;
}

export interface StepExecutionResource extends StepPace {
  jobExecutionId: number;
  stepExecution: StepDetail;
  stepType: string;
  schemaTarget: SchemaTarget;
  _links?: Links;
}

export type Statistic = Record<'count' | 'min' | 'max' | 'mean' | 'standardDeviation', number>;

export interface StepProgressResource extends StepPace {
  stepExecution: StepDetail;
  /** Over the step's completed runs. */
  stepExecutionHistory: { stepName: string; count: number } & Record<
    | `${'read' | 'write' | 'filter' | 'commit' | 'rollback'}Count`
    | `${'read' | 'process' | 'write'}SkipCount`
    | 'duration'
    | 'durationPerRead',
    Statistic
  >;
  /** A fraction of the history's mean, so it can pass 1. It is 0.5 without a history. */
  percentageComplete: number;
  finished: boolean;
  _links?: Links;
}

export interface SkippedItemResource {
  /** From 1. */
  ordinal: number;
  phase: 'read' | 'process' | 'write';
  /** The item as JSON, or the text that could not be read. */
  item: string | null;
  reason: string;
}

export interface RunStepResource {
  label: string;
  taskName: string;
  /** Its child's state. One that was not reached is `waiting` during the run and `skipped` after. */
  state: ExecutionState | 'waiting' | 'skipped';
  executionId: number | null;
  /** True if it ran in an earlier run, of which this one is a restart. */
  carriedOver: boolean;
  attempt: number | null;
  startTime: string | null;
  endTime: string | null;
  exitCode: number | null;
  /** What transitions are matched against. */
  exitStatus: string | null;
  reason: string | null;
}

/** An execution of a composed task, step by step. */
export interface RunProgressResource {
  executionId: number;
  state: ExecutionState;
  /** The graph that the run began with. */
  dslText: string;
  steps: RunStepResource[];
}
