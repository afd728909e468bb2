import type { ExecutionContext, StepCounts, StepExecution } from '@millrace/batch-store';
import type { JobScope } from '../jobs/job.js';
import type { StepRun } from './step-run.js';

export type Awaitable<T> = T | PromiseLike<T>;

/** What a step's own code can see and do. */
export interface StepScope {
  readonly name: string;
  readonly executionId: number;
  readonly job: JobScope;
  /** Saved as JSON with each commit, and handed to a restart. */
  readonly context: ExecutionContext;
  readonly counts: Readonly<StepCounts>;
  /** Fires when the job is asked to stop. */
  readonly signal: AbortSignal;
  /** Replaces COMPLETED as the text that `on` branches on. */
  setExitCode(exitCode: string): void;
}

export interface StepListener {
  /** An error fails the step. */
  beforeStep?(step: StepScope): Awaitable<void>;
  /** Called on any outcome. Text that it returns becomes the exit code; an error is only logged. */
  afterStep?(result: Readonly<StepExecution>, step: StepScope): unknown;
}

export interface StepOptions<Listener extends StepListener = StepListener> {
  name: string;
  /**
   * Where to go next, by patterns of the exit code with `*` and `?`: to a step's name, `$END`,
   * `$FAIL` or `$STOP`. With no match, a completed step leads to the next and a failed one fails the job.
   */
  on?: Record<string, string>;
  /** How often the step may start in one instance. */
  startLimit?: number;
  /** Runs the step again on a restart even if it had completed. */
  allowStartIfComplete?: boolean;
  listeners?: Listener[];
}

/** One kind of step differs from another only in these members. */
export interface Step extends StepOptions {
  /** Shown as the step's type. */
  readonly type: string;
  /** Resolves when all work is done. After a stop it throws, as `signal.throwIfAborted()` does. */
  execute(run: StepRun): Promise<void>;
  /** A partitioned step's step for one partition. */
  workerFor?(partition: unknown, name: string): Step;
}
