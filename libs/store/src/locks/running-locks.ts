import type { DeclaredLock } from '@millrace/contracts';
import { prepared, type Queryable } from '../queries.js';

// The same request again finds its row, so that a caller can repeat it after an outage.
const request = prepared<{ id: number }>(`
  WITH earlier AS (
    SELECT id FROM millrace.lock WHERE execution_id = $1 AND origin <> 'inherited'
      AND (data_source, start_ms, end_ms, type) = ($2, $3, $4, $5)
  ), added AS (
    INSERT INTO millrace.lock (execution_id, origin, owner_id, lineage, nested, data_source,
      start_ms, end_ms, type, group_id, priority, expires_at)
    SELECT id, 'taken', id, millrace.lineage(id), true, $2, $3, $4, $5, millrace.group_of(e), priority,
      now() + make_interval(secs => $6)
    FROM millrace.execution e WHERE id = $1 AND NOT EXISTS (SELECT FROM earlier) RETURNING id
  )
  SELECT id FROM earlier UNION ALL SELECT id FROM added`);

/** Queues a running execution's request, and returns its id. Call `lockExecutions` first. */
export async function requestLock(
  tx: Queryable,
  executionId: number,
  { dataSource, start, end, type }: DeclaredLock,
  timeoutSeconds: number,
): Promise<number> {
  const [row] = await request(tx, executionId, dataSource, start, end, type, timeoutSeconds);
  return (row as { id: number }).id;
}

const remove = prepared(`DELETE FROM millrace.lock WHERE id = ANY($1::bigint[])`);

/** Call `lockExecutions` first. */
export async function removeLocks(tx: Queryable, lockIds: number[]): Promise<void> {
  await remove(tx, lockIds);
}
