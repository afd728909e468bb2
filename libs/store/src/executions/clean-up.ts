import { removeJobsOfTasks } from '@millrace/batch-store';
import type { Database } from '../database.js';
import { prepared, type Queryable, rowsOf } from '../queries.js';
import { signalSql } from '../signals.js';
import { lockExecutions } from './admission.js';
import { ExecutionSignal, FINAL } from './execution.js';
import { type ExecutionFilter, matching } from './history.js';

const BATCH_SIZE = 500;

/** `files` frees what is left on the platform. `data` also removes the rows, logs and jobs. */
export type CleanUpDepth = 'files' | 'data';

// A family goes whole or not at all, so that no step is left without its run, nor the reverse.
const finishedFamilies = prepared<{ id: number }>(`
  WITH RECURSIVE family(root, id, finished) AS (
    SELECT id, id, ${FINAL} FROM millrace.execution e WHERE id = ANY($1::bigint[])
    UNION
    SELECT root, child.* FROM family, LATERAL (
      SELECT id, ${FINAL} FROM millrace.execution WHERE parent_id = family.id OFFSET 0) child
  )
  SELECT DISTINCT id FROM family WHERE root NOT IN (SELECT root FROM family WHERE NOT finished)`);

const markCleanedUp = prepared(
  `UPDATE millrace.execution SET cleaned_up = true WHERE id = ANY($1::bigint[]) AND NOT cleaned_up`,
);
const remove = prepared(`DELETE FROM millrace.execution WHERE id = ANY($1::bigint[])`);
const signal = prepared(`SELECT ${signalSql(ExecutionSignal.cleanUp)}`);

/** Cleans up those of the executions that have ended with all their descendants. Returns how many. */
export function cleanUpExecutions(
  database: Database,
  rootIds: number[],
  depth: CleanUpDepth,
): Promise<number> {
  return database.transaction(async (tx) => {
    const [, family] = await Promise.all([lockExecutions(tx), finishedFamilies(tx, rootIds)]);
    const ids = family.map(({ id }) => id);
    if (depth === 'data') await removeJobsOfTasks(tx, ids);
    await (depth === 'data' ? remove : markCleanedUp)(tx, ids);
    await signal(tx);
    return ids.length;
  });
}

/** The same for all that match, in small transactions, so that launches go on meanwhile. */
export async function cleanUpMatching(
  database: Database,
  filter: ExecutionFilter,
  depth: CleanUpDepth,
): Promise<number> {
  let count = 0;
  for (let after = 0; ;) {
    const where = matching(filter).and('id > ?', after);
    const roots = await rowsOf<{ id: number }>(
      database.pool,
      `SELECT id FROM millrace.execution e WHERE ${where} AND ${FINAL}
         AND NOT EXISTS (SELECT FROM millrace.execution WHERE id = e.parent_id)
       ORDER BY id LIMIT ${BATCH_SIZE}`,
      where.values,
    );
    const last = roots.at(-1);
    if (!last) return count;
    count += await cleanUpExecutions(
      database,
      roots.map(({ id }) => id),
      depth,
    );
    after = last.id;
  }
}

const unwanted = prepared<{ id: number }>(`
  SELECT id FROM unnest($1::bigint[]) AS given(id)
  WHERE coalesce((SELECT cleaned_up FROM millrace.execution WHERE id = given.id), true)`);

/** Those of the executions that were cleaned up or removed. */
export async function findCleanedUp(db: Queryable, ids: number[]): Promise<number[]> {
  return (await unwanted(db, ids)).map(({ id }) => id);
}
