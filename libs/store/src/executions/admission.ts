import { anyLength, prepared, type Queryable } from '../queries.js';
import { ACTIVE, type Execution, EXECUTION_COLUMNS, PLACED } from './execution.js';
import { announceSql } from './task-event.js';

export interface PlatformLimit {
  name: string;
  maxConcurrentTasks: number;
}

const lock = prepared(`SELECT pg_advisory_xact_lock(hashtext('millrace executions'))`);

/**
 * Comes first in each transaction that counts slots or changes several executions. Later
 * statements then see all earlier changes, and rows are never locked in conflicting orders.
 */
export async function lockExecutions(tx: Queryable): Promise<void> {
  await lock(tx);
}

export const slotsInUseSql = (platform: string): string =>
  `(SELECT coalesce(sum(slots), 0) FROM millrace.execution WHERE platform = ${platform} AND ${ACTIVE})`;

const queuedSql = (platform: string): string =>
  `FROM millrace.execution WHERE state = 'queued' AND kind = 'process' AND platform = ${platform}
    AND (not_before IS NULL OR not_before <= now())`;

/** Executions that only wait for a slot. */
export const readySql = (platform: string): string => `${queuedSql(platform)} AND NOT held_back`;

/** Whether the order of the queue alone does not say who is next. Two probes of empty indexes. */
const NEEDS_DECISIONS = `(EXISTS (SELECT FROM millrace.lock WHERE due)
  OR EXISTS (SELECT FROM millrace.execution WHERE state = 'queued' AND NOT held_back AND ${PLACED}))`;

const claimSql = (ids: string): string => `
  WITH claimed AS (
    UPDATE millrace.execution
    SET state = 'starting', sequence = sequence + 1, launcher_id = $1, claimed_at = now(),
        not_before = NULL, reason = NULL
    WHERE state = 'queued' AND id = ANY(${ids})
    RETURNING *
  ), announced AS (${announceSql('claimed')})
  SELECT ${EXECUTION_COLUMNS} FROM claimed ORDER BY priority DESC, id`;

const claim = prepared<Execution>(
  claimSql(`ARRAY(
    SELECT next.id FROM unnest(${anyLength('$2::text[]')}, ${anyLength('$3::int[]')})
      AS p(name, maximum), LATERAL (
      SELECT id ${readySql('p.name')}
      ORDER BY priority DESC, id LIMIT greatest(p.maximum - ${slotsInUseSql('p.name')}, 0)) next
    WHERE NOT ${NEEDS_DECISIONS})`),
);

/**
 * Takes as many queued executions as the limits allow, and none while locks or placements are to be
 * decided, which the signal `admission` announces. Call `lockExecutions` first.
 */
export function claimExecutions(
  tx: Queryable,
  launcherId: string,
  platforms: PlatformLimit[],
): Promise<Execution[]> {
  return claim(
    tx,
    launcherId,
    platforms.map(({ name }) => name),
    platforms.map(({ maxConcurrentTasks }) => maxConcurrentTasks),
  );
}

const claimByIds = prepared<Execution>(claimSql('$2::bigint[]'));

/** Takes executions that were chosen after `lockExecutions` in this transaction. */
export function claimChosen(
  tx: Queryable,
  launcherId: string,
  ids: number[],
): Promise<Execution[]> {
  return claimByIds(tx, launcherId, ids);
}

const undecided = prepared<{ needed: boolean }>(`SELECT ${NEEDS_DECISIONS} AS needed`);

/** True while `claimExecutions` would take nothing. */
export async function needsDecisions(db: Queryable): Promise<boolean> {
  return (await undecided(db))[0]?.needed ?? false;
}

const nextRetry = prepared<{ ms: number | null }>(`
  SELECT ceil(extract(epoch FROM min(not_before) - now()) * 1000)::bigint AS ms
  FROM millrace.execution WHERE state = 'queued' AND not_before > now()`);

/** By the database's clock, which is the one that `claimExecutions` goes by. */
export async function msUntilNextRetry(db: Queryable): Promise<number | null> {
  return (await nextRetry(db))[0]?.ms ?? null;
}

const load = prepared<{ name: string; running: number; queued: number }>(`
  SELECT p.name, ${slotsInUseSql('p.name')} AS running, (SELECT count(*) ${queuedSql('p.name')}) AS queued
  FROM unnest($1::text[]) AS p(name)`);

export function platformLoads(
  db: Queryable,
  names: string[],
): Promise<{ name: string; running: number; queued: number }[]> {
  return load(db, names);
}
