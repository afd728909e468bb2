import type { StepExecution } from '@millrace/batch-store';
import type { Awaitable, Step, StepOptions, StepScope } from '../steps/step.js';

/** Splits the work into JSON values, by name. Those of a list are `partition0`, `partition1` and so on. */
export type Partitioner<Value> = (
  gridSize: number,
  step: StepScope,
) => Awaitable<Value[] | Record<string, Value>>;

export interface PartitionedStepOptions<Value> extends StepOptions {
  /** Called once for an instance: a restart uses the stored partitions. */
  partitioner: Partitioner<Value>;
  /** The step for one partition. */
  worker: (partition: NoInfer<Value>, name: string) => Step;
  /** How many partitions to aim for: 1 unless set. */
  gridSize?: number;
  /** How many workers may be queued or running at once. */
  maxWorkers?: number;
  /** For all workers together. When it is up, they are stopped and the step fails. */
  timeoutMs?: number;
  /** How long a launched worker may take to begin its partition: 45 seconds unless set. */
  startTimeoutMs?: number;
  /** A worker's arguments, in place of the manager's. */
  args?: (partition: NoInfer<Value>, name: string) => Awaitable<string[]>;
  /** Further variables for a worker. They are stored, so they are no place for a secret. */
  env?: (partition: NoInfer<Value>, name: string) => Awaitable<Record<string, string>>;
  /** Tells a worker its step by variables, not by arguments. */
  defaultArgsAsEnv?: boolean;
  /** Deployer properties for the workers, such as `retries` and `memory`. */
  deploymentProperties?: Record<string, string>;
  /** Begins the workers' names, in place of the manager's task name. */
  applicationName?: string;
}

/** The key of a partition's context that holds its `Partition`. */
export const PARTITION = 'batch.partition';

export interface Partition<Value = unknown> {
  name: string;
  value: Value;
  workerStep: string;
  managerStep: string;
  /** The manager step's lineage, which tells its partitions from those of an earlier pass. */
  managerLineage: string;
}

export function partitionOf<Value>({ context }: StepExecution): Partition<Value> {
  return context[PARTITION] as Partition<Value>;
}

/** The newest execution of each step. */
export function latestOfEach(steps: StepExecution[]): StepExecution[] {
  return [...new Map(steps.map((step) => [step.stepName, step])).values()];
}
