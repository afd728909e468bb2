import { ExecutionSignal } from '../executions/execution.js';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { signalSql } from '../signals.js';
import { type GraphRun, type GraphState, type GraphStep, UNSEEN } from './graph-run.js';

const insertRun = prepared(`
  INSERT INTO millrace.graph_run (id, job_execution_id, app_versions, unfinished_children)
  VALUES ($1, $2, $3, $4)`);

export async function addGraphRun(tx: Queryable, run: GraphRun): Promise<void> {
  const { id, jobExecutionId, appVersions, unfinishedChildren } = run;
  await insertRun(
    tx,
    id,
    jobExecutionId,
    storableJson(appVersions),
    storableJson(unfinishedChildren),
  );
}

const nextTurn = prepared(`
  UPDATE millrace.graph_run r SET turn = turn + 1
  WHERE id = $1 AND turn = $2
    AND (SELECT stop_requested FROM millrace.execution WHERE id = $1) = $3
    AND (SELECT status FROM millrace.job_execution WHERE job_execution_id = r.job_execution_id)
      IS NOT DISTINCT FROM $4
  RETURNING id`);

/**
 * False if another runner has acted, or a stop was asked for, since the state was read. Call
 * `lockExecutions` first.
 */
export async function takeGraphTurn(tx: Queryable, id: number, seen: GraphState): Promise<boolean> {
  return (await nextTurn(tx, id, seen.turn, seen.stopRequested, seen.jobStatus)).length > 0;
}

// A child may end between a runner's read and its write, and must then stay flagged.
const upsertSteps = prepared(`
  INSERT INTO millrace.graph_step AS s
  SELECT $1, label, $2, status, "childId", "stepExecutionId", "launchedAt", deadline,
    "ignoreExitMessage", reason, outcome
  FROM json_to_recordset($3) AS g(label text, status text, "childId" bigint, "stepExecutionId" bigint,
    "launchedAt" timestamptz, deadline timestamptz, "ignoreExitMessage" boolean, reason text, outcome json)
  ON CONFLICT (label, run_id) DO UPDATE SET
    turn = CASE WHEN excluded.outcome IS NULL AND s.turn = ${UNSEEN} THEN s.turn ELSE excluded.turn END,
    status = excluded.status, deadline = excluded.deadline, reason = excluded.reason,
    outcome = excluded.outcome`);

export async function saveGraphSteps(
  tx: Queryable,
  runId: number,
  turn: number,
  steps: GraphStep[],
): Promise<void> {
  if (steps.length > 0) await upsertSteps(tx, runId, turn, storableJson(steps));
}

const wake = prepared(`SELECT ${signalSql(ExecutionSignal.graph, '$1::text')}`);

/** Has the runner look at a graph once the transaction commits. */
export async function signalGraph(tx: Queryable, id: number): Promise<void> {
  await wake(tx, id);
}
