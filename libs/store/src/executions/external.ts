import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';
import { ACTIVE } from './execution.js';

/** A topic of `Database.signals`: a program that Millrace did not start was asked to stop. */
export const EXTERNAL_STOP_SIGNAL = 'external-stop';

// A job sees the request at its next commit, wherever it runs, provided that the version rises.
const request = prepared<{ id: number; reachable: boolean }>(`
  WITH jobs AS (
    UPDATE millrace.job_execution j SET status = 'STOPPING', version = version + 1
    FROM millrace.task_job t
    WHERE t.task_execution_id = ANY($1::bigint[]) AND t.job_execution_id = j.job_execution_id
      AND status IN ('STARTING', 'STARTED')
    RETURNING t.task_execution_id
  )
  UPDATE millrace.execution SET stop_requested = true WHERE id = ANY($1::bigint[]) AND ${ACTIVE}
  RETURNING id, external_id IS NOT NULL OR id IN (TABLE jobs) AS reachable,
    ${signalSql(EXTERNAL_STOP_SIGNAL)}`);

/** One is not reachable if it has neither an external id nor a running job. */
export async function requestExternalStops(
  tx: Queryable,
  ids: number[],
): Promise<{ id: number; reachable: boolean }[]> {
  return ids.length === 0 ? [] : request(tx, ids);
}

export const findExternalStops = prepared<{ id: number; externalId: string }>(`
  SELECT id, external_id AS "externalId" FROM millrace.execution
  WHERE ${ACTIVE} AND kind = 'external' AND stop_requested AND external_id IS NOT NULL`);

const end = prepared(`
  UPDATE millrace.execution SET app_end_time = now()::timestamp, ended_at = now()
  WHERE id = $1 AND app_end_time IS NULL`);

/** For a program that is gone, and may not have recorded its own end. */
export async function endExternalExecution(db: Queryable, id: number): Promise<void> {
  await end(db, id);
}
