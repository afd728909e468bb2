import type { ExecutionState } from './executions.js';

/** One partition, for which its manager wants a worker. */
export interface WorkerRequest {
  stepExecutionId: number;
  /** The worker step's own name. */
  stepName: string;
  partitionName: string;
  /** The manager's own unless given. */
  args?: string[];
  env?: Record<string, string>;
}

/** The body of `POST /tasks/executions/{id}/workers`. */
export interface WorkersRequest {
  jobExecutionId: number;
  jobName: string;
  applicationName?: string;
  deploymentProperties?: Record<string, string>;
  defaultArgsAsEnv?: boolean;
  workers: WorkerRequest[];
}

export interface WorkerState {
  executionId: number;
  state: ExecutionState;
  reason: string | null;
  /** How long ago a launcher took its current attempt; 0 while it is queued. */
  activeMs: number;
}
