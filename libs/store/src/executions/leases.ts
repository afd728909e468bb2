import { prepared, type Queryable } from '../queries.js';
import { ACTIVE, type Execution, EXECUTION_COLUMNS } from './execution.js';

const renew = prepared(`
  INSERT INTO millrace.launcher VALUES ($1, $2, now() + $3 * interval '1 ms', $4, $5, $6)
  ON CONFLICT (id) DO UPDATE SET host = excluded.host, lease_ends_at = excluded.lease_ends_at,
    labels = excluded.labels, capacity = excluded.capacity, draining = excluded.draining`);

export interface Lease {
  id: string;
  host: string;
  leaseMs: number;
  labels?: string[];
  capacity?: number;
  /** It takes no more work. */
  draining?: boolean;
}

export async function renewLease(
  db: Queryable,
  { id, host, leaseMs, labels = [], capacity, draining = false }: Lease,
): Promise<void> {
  await renew(db, id, host, leaseMs, labels, capacity, draining);
}

const abandoned = prepared<Execution & { host: string }>(`
  SELECT ${EXECUTION_COLUMNS}, host FROM millrace.execution
  JOIN (SELECT id AS launcher_id, host FROM millrace.launcher WHERE lease_ends_at < now()) lapsed USING (launcher_id)
  WHERE ${ACTIVE}`);

/** Unfinished executions whose launcher's lease has lapsed. */
export function findAbandoned(db: Queryable): Promise<(Execution & { host: string })[]> {
  return abandoned(db);
}

const serverStart = prepared<{ at: Date }>('SELECT pg_postmaster_start_time() AS at');

/** Changes when the database server restarts, however briefly it was away. */
export async function databaseStartTime(db: Queryable): Promise<number | undefined> {
  return (await serverStart(db))[0]?.at.getTime();
}

// A lost execution keeps its launcher until its exit is confirmed, or an operator releases it.
const OWED = `(${ACTIVE} OR state = 'lost') AND launcher_id IS NOT NULL`;

const owed = prepared<{ id: number; attempt: number }>(
  `SELECT id, attempt FROM millrace.execution WHERE id = ANY($1) AND ${OWED}`,
);

/** Those of these executions whose result some launcher still owes, with the attempt that it is of. */
export function findOwed(
  db: Queryable,
  executions: { executionId: number }[],
): Promise<{ id: number; attempt: number }[]> {
  return owed(
    db,
    executions.map(({ executionId }) => executionId),
  );
}

const handOver = prepared(`
  WITH lapsed AS (SELECT id FROM millrace.launcher WHERE lease_ends_at < now()),
  unpinned AS (
    UPDATE millrace.execution SET pinned_to = NULL
    WHERE state = 'queued' AND platform = ANY($1) AND pinned_to IN (TABLE lapsed)
  ), heirs AS (
    SELECT DISTINCT ON (e.id) e.id, heir.id AS heir FROM millrace.execution e
    JOIN millrace.launcher heir ON lease_ends_at > now() AND NOT draining
      AND labels @> coalesce(launcher_labels, '{}')
    WHERE ${OWED} AND platform = ANY($1) AND launcher_id IN (TABLE lapsed)
    ORDER BY e.id, random()
  )
  UPDATE millrace.execution e SET launcher_id = heir FROM heirs WHERE e.id = heirs.id`);

/**
 * Shares out among the live launchers what silent ones were running on these platforms. Call
 * `lockExecutions` first.
 */
export async function handOverAbandoned(tx: Queryable, platforms: string[]): Promise<void> {
  await handOver(tx, platforms);
}
