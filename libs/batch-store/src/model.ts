/** From the lowest rank to the highest. */
export const BATCH_STATUSES = [
  'COMPLETED',
  'STARTING',
  'STARTED',
  'STOPPING',
  'STOPPED',
  'FAILED',
  'ABANDONED',
  'UNKNOWN',
] as const;

export type BatchStatus = (typeof BATCH_STATUSES)[number];

export function isRunning(status: BatchStatus): boolean {
  return status === 'STARTING' || status === 'STARTED' || status === 'STOPPING';
}

/** What a job or step remembers for its restart. It is stored as JSON. */
export type ExecutionContext = Record<string, unknown>;

export interface JobParameter {
  name: string;
  /** A Java class name, as in Spring Batch 5. */
  type: string;
  value: string;
  identifying: boolean;
}

export interface StepCounts {
  readCount: number;
  filterCount: number;
  writeCount: number;
  readSkipCount: number;
  processSkipCount: number;
  writeSkipCount: number;
  commitCount: number;
  rollbackCount: number;
}

export const NO_COUNTS: Readonly<StepCounts> = {
  readCount: 0,
  filterCount: 0,
  writeCount: 0,
  readSkipCount: 0,
  processSkipCount: 0,
  writeSkipCount: 0,
  commitCount: 0,
  rollbackCount: 0,
};

export function skipCount(counts: StepCounts): number {
  return counts.readSkipCount + counts.processSkipCount + counts.writeSkipCount;
}

interface Execution {
  id: number;
  status: BatchStatus;
  /** Free text that flows branch on. It is the status unless the job's own code chooses another. */
  exitCode: string;
  exitMessage: string;
  startTime: Date | null;
  endTime: Date | null;
  lastUpdated: Date | null;
  /** Empty for a jar's execution, whose context has Java's formats. */
  context: ExecutionContext;
}

export interface JobExecution extends Execution {
  version: number;
  instanceId: number;
  jobName: string;
  /** `native`, or a jar's `boot2`, `boot3` or `boot4`. */
  generation: string;
  taskExecutionId: number | null;
  /** Empty for a Boot 2 jar's execution, whose parameters have another form. */
  parameters: JobParameter[];
  createTime: Date;
}

export interface StepExecution extends Execution, StepCounts {
  jobExecutionId: number;
  stepName: string;
}

export interface SkippedItem {
  stepExecutionId: number;
  /** 1 for the step execution's first skip. */
  ordinal: number;
  phase: 'read' | 'process' | 'write';
  /** The item as JSON, or the text that could not be read. */
  item: string | null;
  reason: string;
}
