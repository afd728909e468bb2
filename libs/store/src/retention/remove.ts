import { removeJobsOfTasks } from '@millrace/batch-store';
import type { Database } from '../database.js';
import { lockExecutions } from '../executions/admission.js';
import { ExecutionSignal } from '../executions/execution.js';
import { prepared } from '../queries.js';
import { SURELY_ENDED } from '../schedules/firings.js';
import { signalSql } from '../signals.js';
import { findWithNeededJobs, lockJobInstances, retireJobInstances } from './jobs.js';

// An idempotency key goes with its execution, and has to outlast the retries that it is there for.
const MAY_GO = `${SURELY_ENDED} AND (idempotency_key IS NULL OR created_at < now() - interval '1 hour')`;

const removableFamilies = prepared<{ root: number; ids: number[] }>(`
  WITH RECURSIVE family(root, id, may_go) AS (
    SELECT id, id, ${MAY_GO} FROM millrace.execution WHERE id = ANY($1::bigint[])
    UNION
    SELECT root, child.* FROM family, LATERAL (
      SELECT id, ${SURELY_ENDED} FROM millrace.execution WHERE parent_id = family.id OFFSET 0) child
  )
  SELECT root, json_agg(id) AS ids FROM family GROUP BY root HAVING bool_and(may_go)`);

const remove = prepared(`
  WITH removed AS (DELETE FROM millrace.execution WHERE id = ANY($1::bigint[]))
  SELECT ${signalSql(ExecutionSignal.cleanUp)}`);

export interface Removal {
  /** Executions, with their descendants. */
  count: number;
  /** The runs that stayed because their jobs are still needed. */
  heldByJobs: number[];
}

/** Removes runs whole, with their logs and jobs, unless some part of one is still at work or needed. */
export function removeExpiredRuns(database: Database, rootIds: number[]): Promise<Removal> {
  return database.transaction(async (tx) => {
    let [, families] = await Promise.all([lockExecutions(tx), removableFamilies(tx, rootIds)]);
    const members = (): number[] => families.flatMap(({ ids }) => ids);
    await lockJobInstances(tx, members());

    // A run that stays can make the jobs of another needed in turn.
    const heldByJobs: number[] = [];
    for (;;) {
      const needed = await findWithNeededJobs(tx, members());
      if (needed.size === 0) break;
      const isHeld = ({ ids }: { ids: number[] }): boolean => ids.some((id) => needed.has(id));
      heldByJobs.push(...families.filter(isHeld).map(({ root }) => root));
      families = families.filter((family) => !isHeld(family));
    }

    const ids = members();
    if (ids.length > 0)
      await Promise.all([retireJobInstances(tx, ids), removeJobsOfTasks(tx, ids), remove(tx, ids)]);
    return { count: ids.length, heldByJobs };
  });
}
