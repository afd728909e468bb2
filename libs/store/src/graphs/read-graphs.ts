import {
  ACTIVE,
  type Execution,
  EXECUTION_COLUMNS,
  type Progress,
} from '../executions/execution.js';
import { prepared, type Queryable } from '../queries.js';
import type { GraphRun, GraphState, GraphStep, StepWithChild } from './graph-run.js';

const unfinished = prepared<{ id: number }>(`
  SELECT id FROM millrace.execution WHERE state = 'queued' AND kind = 'graph'
  UNION ALL
  SELECT id FROM millrace.execution WHERE ${ACTIVE} AND kind = 'graph'`);

export async function findUnfinishedGraphs(db: Queryable): Promise<number[]> {
  return (await unfinished(db)).map(({ id }) => id);
}

const run = prepared<GraphRun>(`
  SELECT id, job_execution_id AS "jobExecutionId", app_versions AS "appVersions",
    unfinished_children AS "unfinishedChildren"
  FROM millrace.graph_run WHERE id = $1`);

export async function findGraphRun(db: Queryable, id: number): Promise<GraphRun | undefined> {
  return (await run(db, id))[0];
}

type Row = GraphState & {
  step: Record<keyof GraphStep, unknown> | null;
  child: Record<keyof Progress, unknown> | null;
};

// One statement, so that the turn and the steps are of the same moment.
const since = prepared<Row>(`
  SELECT e.state, e.stop_requested AS "stopRequested", r.turn, now(),
    (SELECT status FROM millrace.job_execution WHERE job_execution_id = r.job_execution_id) AS "jobStatus",
    to_json(s) AS step,
    (SELECT to_json(c) FROM (SELECT ${EXECUTION_COLUMNS.replace(/, plan$/, '')}
       FROM millrace.execution WHERE id = s."childId") c) AS child
  FROM millrace.execution e
  LEFT JOIN millrace.graph_run r ON r.id = $1
  LEFT JOIN (
    SELECT label, status, child_id AS "childId", step_execution_id AS "stepExecutionId",
      launched_at AS "launchedAt", deadline, ignore_exit_message AS "ignoreExitMessage", reason, outcome
    FROM (SELECT * FROM millrace.graph_step WHERE run_id = $1 AND turn > $2
          UNION ALL
          SELECT * FROM (SELECT * FROM millrace.graph_step WHERE deadline <= now() OFFSET 0) overdue
          WHERE run_id = $1 AND turn <= $2) changed) s ON true
  WHERE e.id = $1 AND e.kind = 'graph'`);

/**
 * A graph's state, with the steps that changed after the given turn, whose child has ended, or whose
 * deadline has passed. Without a turn, with all its steps. Undefined if the execution is no graph.
 */
export async function readGraph(
  db: Queryable,
  id: number,
  afterTurn = -1,
): Promise<(GraphState & { steps: StepWithChild[] }) | undefined> {
  const rows = await since(db, id, afterTurn);
  if (!rows[0]) return undefined;
  const { step, child, ...state } = rows[0];
  const steps = rows.flatMap(({ step, child }) =>
    step
      ? {
          step: withDates<GraphStep>(step, ['launchedAt', 'deadline']),
          child: child && withDates<Progress>(child, ['startedAt', 'endedAt', 'notBefore']),
        }
      : [],
  );
  return { ...state, steps };
}

function withDates<T>(row: Record<keyof T, unknown>, fields: (keyof T)[]): T {
  for (const field of fields) row[field] &&= new Date(row[field] as string);
  return row as T;
}

const queuedChildren = prepared<Execution>(`
  SELECT ${EXECUTION_COLUMNS} FROM millrace.execution WHERE parent_id = $1 AND state = 'queued'`);

export function findQueuedChildren(db: Queryable, parentId: number): Promise<Execution[]> {
  return queuedChildren(db, parentId);
}
