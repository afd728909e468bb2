import type { ProcessPlan } from '@millrace/contracts';
import { anyLength, prepared, type Queryable } from '../queries.js';
import { ACTIVE, type Execution, EXECUTION_COLUMNS } from './execution.js';

const byIds = prepared<Execution>(`
  SELECT ${EXECUTION_COLUMNS} FROM millrace.execution WHERE id = ANY(${anyLength('$1::bigint[]')})`);

export function findExecutions(db: Queryable, ids: number[]): Promise<Execution[]> {
  return byIds(db, ids);
}

const families = prepared<Execution>(`
  WITH RECURSIVE family(id) AS (
    SELECT unnest($1::bigint[])
    UNION
    SELECT child.id FROM family, LATERAL (
      SELECT id FROM millrace.execution WHERE parent_id = family.id OFFSET 0) child
  )
  SELECT ${EXECUTION_COLUMNS} FROM millrace.execution WHERE id = ANY(ARRAY(SELECT id FROM family))`);

export function findWithDescendants(db: Queryable, ids: number[]): Promise<Execution[]> {
  return families(db, ids);
}

const byLauncher = prepared<Execution>(`
  SELECT ${EXECUTION_COLUMNS} FROM millrace.execution
  WHERE launcher_id = $1 AND (${ACTIVE} OR state = 'lost')`);

/** The executions whose result this launcher still owes. */
export function findClaimedBy(db: Queryable, launcherId: string): Promise<Execution[]> {
  return byLauncher(db, launcherId);
}

const latest = prepared<Execution>(`
  SELECT ${EXECUTION_COLUMNS} FROM millrace.execution
  WHERE name = $1 AND plan IS NOT NULL ORDER BY id DESC LIMIT 1`);

export async function findLatestLaunch(
  db: Queryable,
  name: string,
): Promise<Execution | undefined> {
  return (await latest(db, name))[0];
}

const byExternalId = prepared<{ id: number }>(`
  SELECT id FROM millrace.execution WHERE external_id = $1 ORDER BY id DESC LIMIT 1`);

export async function idOfExternalId(
  db: Queryable,
  externalId: string,
): Promise<number | undefined> {
  return (await byExternalId(db, externalId))[0]?.id;
}

const unfinishedPlans = prepared<{ id: number; plan: ProcessPlan }>(`
  SELECT id, plan FROM millrace.execution
  WHERE name = $1 AND platform = $2 AND kind = 'process' AND state IN ('queued', 'starting', 'running')
    AND ($3::bigint IS NULL OR id < $3)
  ORDER BY id LIMIT 1`);

/** The oldest one stands for all, on a platform that lets none differ from those before it. */
export function findUnfinishedPlans(
  db: Queryable,
  name: string,
  platform: string,
  beforeId?: number,
): Promise<{ id: number; plan: ProcessPlan }[]> {
  return unfinishedPlans(db, name, platform, beforeId);
}
