import type {
  BatchEvent,
  BatchStatus,
  JobExecution,
  JobStart,
  JobUpdate,
  NewStep,
  SkippedItem,
  StepExecution,
  StepUpdate,
} from '@millrace/batch-store';

export interface Changes {
  job?: JobUpdate;
  steps: StepUpdate[];
  skipped: SkippedItem[];
  events: BatchEvent[];
}

export type Start = Omit<JobStart, 'taskExecutionId' | 'livenessLock'>;

/** Where a job's process keeps its record: the shared Batch tables, or memory for a test. */
export interface JobStore {
  startJob(start: Start): Promise<JobExecution>;
  findHalfDone(instance: Start, ignoring: string[]): Promise<JobExecution | undefined>;
  stepsOfInstance(instanceId: number): Promise<StepExecution[]>;
  startSteps(steps: NewStep[]): Promise<StepExecution[]>;
  /** Saves all or nothing, and gives the job's status from before. Fails if the job was replaced. */
  save(jobExecutionId: number, changes: Changes): Promise<BatchStatus>;
}
