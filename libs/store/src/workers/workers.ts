import type { Plan, WorkerState } from '@millrace/contracts';
import { ACTIVE } from '../executions/execution.js';
import { prepared, type Queryable, storableJson } from '../queries.js';

const states = prepared<WorkerState>(`
  SELECT id AS "executionId", state, reason, CASE WHEN ${ACTIVE}
    THEN (extract(epoch FROM now() - claimed_at) * 1000)::bigint ELSE 0 END AS "activeMs"
  FROM millrace.execution WHERE parent_id = $1 AND id = ANY($2::bigint[]) ORDER BY id`);

/** Those of the executions that exist and are the manager's children. */
export function findWorkers(
  db: Queryable,
  managerId: number,
  ids: number[],
): Promise<WorkerState[]> {
  return states(db, managerId, ids);
}

const replace = prepared(`
  UPDATE millrace.execution e SET plan = g.plan
  FROM json_to_recordset($1) AS g(id bigint, plan json) WHERE e.id = g.id`);

/** For plans that name their own execution. Call it in the transaction that queued them. */
export async function replacePlans(
  tx: Queryable,
  plans: { id: number; plan: Plan }[],
): Promise<void> {
  await replace(tx, storableJson(plans));
}
