import type { ExecutionState, Grant } from '@millrace/contracts';
import { ACTIVE } from '../executions/execution.js';
import { prepared, type Queryable, rowsOf } from '../queries.js';
import { EXECUTIONS } from '../tallies/subjects.js';
import { HOUR_MS } from '../tallies/tallies.js';
import { likePatterns } from '../task-names.js';

/** Patterns of task names, as in a grant. Null covers every task. */
type Tasks = Grant['tasks'];

const covered = (parameter: string): string =>
  `(${parameter}::text[] IS NULL OR name LIKE ANY(${parameter}))`;

const unfinished = prepared<{ running: number; queued: number }>(`
  SELECT (SELECT count(*) FROM millrace.execution WHERE ${ACTIVE} AND ${covered('$1')}) AS running,
    (SELECT count(*) FROM millrace.execution WHERE state = 'queued' AND ${covered('$1')}) AS queued`);

export async function countUnfinished(
  db: Queryable,
  tasks: Tasks,
): Promise<{ running: number; queued: number }> {
  return (await unfinished(db, likePatterns(tasks)))[0] ?? { running: 0, queued: 0 };
}

export interface TaskFailures {
  name: string;
  failures: number;
  lastId: number;
  /** Of all tasks, those past the limit too. */
  total: number;
}

const failures = prepared<TaskFailures>(`
  SELECT name, count(*) AS failures, max(id) AS "lastId", (sum(count(*)) OVER ())::bigint AS total
  FROM millrace.execution
  WHERE state IN ('failed', 'lost') AND parent_id IS NULL AND ended_at >= $1 AND ${covered('$3')}
  GROUP BY name ORDER BY max(ended_at) DESC LIMIT $2`);

/** The tasks that failed or were lost since a time, the most recent first. */
export function listFailures(
  db: Queryable,
  tasks: Tasks,
  since: Date,
  limit: number,
): Promise<TaskFailures[]> {
  return failures(db, since, limit, likePatterns(tasks));
}

const tails = prepared<{ id: number; tail: Buffer }>(`
  SELECT failed.id, substring(bytes FROM greatest(length(bytes) - 16384, 1)) AS tail
  FROM unnest($1::bigint[]) failed(id), LATERAL (
    SELECT bytes FROM millrace.output_chunk WHERE execution_id = coalesce((
      SELECT max(step.id) FILTER (WHERE state = 'failed') FROM millrace.execution step
      WHERE parent_id = failed.id), failed.id)
    ORDER BY attempt DESC, start_offset DESC LIMIT 1) last`);

/** The end of each execution's output, or of its last failed child's. */
export async function readOutputTails(db: Queryable, ids: number[]): Promise<Map<number, string>> {
  return new Map((await tails(db, ids)).map(({ id, tail }) => [id, tail.toString()]));
}

/** Counts executions in equal slices of time. Slice 0 begins at `since`. */
export function countRuns(
  db: Queryable,
  tasks: Tasks,
  since: Date,
  sliceSeconds: number,
): Promise<{ from: Date; state: ExecutionState; count: number }[]> {
  const rowsIn = (source: string): string =>
    `SELECT name, ${EXECUTIONS.time('')} AS time, state, 1 AS count FROM ${source}`;
  const areWholeHours = [since.getTime(), sliceSeconds * 1000].every((ms) => ms % HOUR_MS === 0);
  const counts = areWholeHours
    ? `${rowsIn(EXECUTIONS.split.others)} UNION ALL
       SELECT name, hour, state, count FROM millrace.current_tally
       WHERE subject = 'execution' AND grain = '${tasks ? 'name and hour' : 'hour'}'`
    : rowsIn('millrace.execution');
  // Not prepared, since the best plan depends on how much of the history the period covers.
  return rowsOf(
    db,
    `SELECT date_bin(make_interval(secs => $2), time, $1) AS "from", state, sum(count)::bigint AS count
     FROM (${counts}) counts WHERE time >= $1 AND ${covered('$3')}
     GROUP BY 1, 2 HAVING sum(count) > 0`,
    [since, sliceSeconds, likePatterns(tasks)],
  );
}

const lastAudit = prepared<{ id: number | null }>(
  'SELECT max(id) AS id FROM millrace.audit_record',
);

/** Rises with every change that anyone makes, since each is audited. */
export async function lastAuditId(db: Queryable): Promise<number | null> {
  return (await lastAudit(db))[0]?.id ?? null;
}
