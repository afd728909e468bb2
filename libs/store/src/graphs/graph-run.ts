import type { BatchStatus } from '@millrace/batch-store';
import type { AppVersion } from '@millrace/contracts';
import type { Progress } from '../executions/execution.js';

/** The turn of a step whose child has ended unseen. It is later than any that a reader knows. */
export const UNSEEN = 2 ** 31 - 1;

/** What is fixed when a composed task's execution begins. */
export interface GraphRun {
  /** The execution's id. */
  id: number;
  jobExecutionId: number;
  appVersions: AppVersion[];
  /** By label, the child that an earlier run left unfinished. Its batch job is resumed. */
  unfinishedChildren: Record<string, number>;
}

export interface GraphStepOutcome {
  exitCode: number | null;
  /** Null if the step ignores it. */
  exitMessage: string | null;
  unknown?: boolean;
  outputs: Record<string, string>;
}

export interface GraphStep {
  label: string;
  status: Extract<BatchStatus, 'STARTED' | 'COMPLETED' | 'FAILED' | 'STOPPED' | 'ABANDONED'>;
  /** Null if the launch was refused. */
  childId: number | null;
  /** Null if the outcome is that of an earlier run. */
  stepExecutionId: number | null;
  launchedAt: Date;
  /** When a time limit next needs a look. */
  deadline: Date | null;
  ignoreExitMessage: boolean;
  /** Why it did not complete. While it runs: the time limit for which its child is being stopped. */
  reason: string | null;
  /** Null while it runs. */
  outcome: GraphStepOutcome | null;
}

export interface StepWithChild {
  step: GraphStep;
  /** Null if there was none, or it has been removed. */
  child: Progress | null;
}

/** What may have changed about a run from one turn to the next. */
export interface GraphState {
  state: Progress['state'];
  stopRequested: boolean;
  /** Null until the run has begun. */
  turn: number | null;
  jobStatus: BatchStatus | null;
  /** By the database's clock, which all runners share. */
  now: Date;
}
