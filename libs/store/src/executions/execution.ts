import type { ExecutionState, Plan } from '@millrace/contracts';
import type { Standing } from '../locks/standing.js';

export interface AttemptResult {
  attempt: number;
  state: ExecutionState;
  startedAt: Date | null;
  endedAt: Date | null;
  exitCode: number | null;
  signal: string | null;
  exitMessage: string | null;
  reason: string | null;
}

/** The part of an execution that its events change. */
export interface Progress extends AttemptResult {
  id: number;
  /** The number of state changes so far, and of events published. */
  sequence: number;
  stopRequested: boolean;
  /** The launcher that can still learn the result. */
  launcherId: string | null;
  /** When a retry may start. */
  notBefore: Date | null;
  outputs: Record<string, string> | null;
  /** Why the current attempt must give way to a higher priority. */
  revocation: string | null;
  /** Attempts that followed a revocation or a restore, and so are no retries. */
  restarts: number;
  /** The launcher that has the working directory of an attempt that restores an earlier one. */
  pinnedTo: string | null;
}

export interface Execution extends Progress {
  name: string;
  platform: string | null;
  parentId: number | null;
  claimedAt: Date | null;
  taskId: string | null;
  /** Null for a program that Millrace did not start. */
  plan: Plan | null;
  /** Null unless it has locks, a readiness check or needs of its launcher. */
  standing: Standing | null;
}

export const ATTEMPT_COLUMNS = `attempt, state, started_at AS "startedAt", ended_at AS "endedAt",
  exit_code AS "exitCode", signal, exit_message AS "exitMessage", reason`;

export const EXECUTION_COLUMNS = `id, ${ATTEMPT_COLUMNS}, sequence, stop_requested AS "stopRequested",
  launcher_id AS "launcherId", not_before AS "notBefore", outputs, name, platform,
  parent_id AS "parentId", claimed_at AS "claimedAt", task_id AS "taskId", revocation, restarts,
  pinned_to AS "pinnedTo", CASE WHEN constrained THEN millrace.standing(id) END AS standing, plan`;

export const ACTIVE = `state IN ('starting', 'running')`;
export const FINAL = `state IN ('completed', 'failed', 'stopped', 'lost')`;
/** Not just any free slot will do for it. */
export const PLACED = `(slots > 1 OR availability_group IS NOT NULL OR launcher_labels IS NOT NULL
  OR pinned_to IS NOT NULL)`;

/** Topics of `Database.signals`. */
export const ExecutionSignal = {
  /** A process waits for a launcher. */
  queued: 'queued',
  /** Locks or placements are to be decided. Subject, if any: the one launcher that has work to take. */
  admission: 'admission',
  /** An execution waits for its first readiness check. */
  readyCheck: 'ready-check',
  /** Subject: an execution whose request for a lock, made while it runs, was decided. */
  lock: 'lock',
  /** Subject: the execution for which a query waits. */
  query: 'query',
  /** Subject: the execution that answered a query. */
  answer: 'answer',
  /** Subject: a graph that is new, or was asked to stop, or one of whose steps has ended. */
  graph: 'graph',
  /** Subject: the execution that was asked to stop. */
  stop: 'stop',
  /** Subject: the execution that became final. */
  ended: 'ended',
  /** Subject: the execution that has more output. */
  output: 'output',
  /** Executions were cleaned up, so their files can go. */
  cleanUp: 'clean-up',
} as const;
