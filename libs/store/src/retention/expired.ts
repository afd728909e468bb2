import { FINAL } from '../executions/execution.js';
import { prepared, type Queryable } from '../queries.js';

const BATCH_SIZE = 200;

export interface RetentionPolicy {
  /** Milliseconds since an execution ended. */
  age?: number;
  /** How many finished executions of each task stay. */
  count?: number;
}

// Steps and partitions are not counted: they stay and go with the run that they belong to.
const FINISHED_RUN = `${FINAL} AND (SELECT id FROM millrace.execution WHERE id = e.parent_id) IS NULL`;
const TIME = 'coalesce(started_at, created_at)';

// The time goes round as text, which keeps the microseconds that a Date would drop.
const olderThan = prepared<{ id: number; time: string }>(`
  SELECT id, ${TIME}::text AS time FROM millrace.execution e,
    (SELECT now() - $1 * interval '1 ms' AS cutoff) policy
  WHERE (${TIME}, id) > ($2::timestamptz, $3::bigint) AND ${TIME} < cutoff
    AND coalesce(ended_at, created_at) < cutoff AND ${FINISHED_RUN}
  ORDER BY ${TIME}, id LIMIT ${BATCH_SIZE}`);

const newestSurplus = prepared<{ name: string; id: number }>(`
  WITH RECURSIVE task(name) AS (
    SELECT min(name) FROM millrace.execution
    UNION ALL
    SELECT (SELECT min(name) FROM millrace.execution WHERE name > task.name)
    FROM task WHERE name IS NOT NULL
  )
  SELECT name, id FROM task, LATERAL (
    SELECT id FROM millrace.execution e WHERE name = task.name AND ${FINISHED_RUN}
    ORDER BY name DESC, id DESC OFFSET $1 LIMIT 1) surplus`);

const between = prepared<{ id: number }>(`
  SELECT id FROM millrace.execution e WHERE name = $1 AND id > $2 AND id <= $3 AND ${FINISHED_RUN}
  ORDER BY name, id LIMIT ${BATCH_SIZE}`);

/** The finished runs that are too old or too many, in small batches, the oldest first. */
export async function* expiredRuns(
  db: Queryable,
  { age, count }: RetentionPolicy,
): AsyncGenerator<number[]> {
  if (age) {
    for (let last = { time: '-infinity', id: -1 }; ;) {
      const rows = await olderThan(db, age, last.time, last.id);
      if (rows.length === 0) break;
      yield rows.map(({ id }) => id);
      last = rows.at(-1) ?? last;
    }
  }
  for (const { name, id: newest } of count ? await newestSurplus(db, count) : []) {
    for (let last = -1; last < newest;) {
      const ids = (await between(db, name, last, newest)).map(({ id }) => id);
      if (ids.length > 0) yield ids;
      last = ids.at(-1) ?? newest;
    }
  }
}
