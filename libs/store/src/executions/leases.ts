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
