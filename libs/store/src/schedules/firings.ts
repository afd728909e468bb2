import type { FiringCause, FiringState } from '@millrace/contracts';
import { FINAL } from '../executions/execution.js';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { SCHEDULE_COLUMNS, type StoredSchedule } from './schedules.js';

/** How many of a schedule's latest firings are kept, besides those that are still open. */
export const FIRINGS_KEPT = 1000;
export const LARGEST_CONCURRENCY = 100;

/** A lost execution may still be running, for as long as its launcher could return. */
export const SURELY_ENDED = `(${FINAL} AND (state <> 'lost' OR launcher_id IS NULL))`;
/** Stopping a lost execution is how an operator frees its schedule. */
const OUT_OF_THE_WAY = `(${SURELY_ENDED} OR (state = 'lost' AND stop_requested))`;

export interface NewFiring {
  scheduleId: number;
  logicalTime: Date;
  cause: FiringCause;
  state: 'waiting' | 'skipped';
  reason: string | null;
  /** It waits until fewer than this many earlier firings are open. Null waits for nothing. */
  concurrency: number | null;
  overdueAt: Date | null;
}

const insert = prepared<{ id: number }>(`
  WITH given AS (
    SELECT *, count(*) OVER (PARTITION BY schedule_id ORDER BY position) AS place
    FROM ROWS FROM (json_to_recordset($1) AS ("scheduleId" bigint, "logicalTime" timestamptz,
      cause text, state text, reason text, concurrency int, "overdueAt" timestamptz))
      WITH ORDINALITY AS g(schedule_id, logical_time, cause, state, reason, concurrency, overdue_at, position)
  ), counted AS (
    UPDATE millrace.schedule s SET firing_count = firing_count + added
    FROM (SELECT schedule_id, count(*) AS added FROM given GROUP BY 1) g
    WHERE s.id = ANY(ARRAY(SELECT schedule_id FROM given)) AND s.id = g.schedule_id
    RETURNING s.id, firing_count - added AS earlier, firing_count
  ), trimmed AS (
    DELETE FROM millrace.firing WHERE id = ANY(ARRAY(
      SELECT old.id FROM counted c, LATERAL (
        SELECT id FROM millrace.firing
        WHERE schedule_id = c.id AND number <= c.firing_count - ${FIRINGS_KEPT} AND NOT open OFFSET 0) old))
  )
  INSERT INTO millrace.firing (schedule_id, number, logical_time, cause, state, reason, concurrency, open, overdue_at)
  SELECT schedule_id, earlier + place, logical_time, cause, state, reason, concurrency, state = 'waiting', overdue_at
  FROM given JOIN counted ON counted.id = schedule_id ORDER BY position
  RETURNING id`);

/** Adds firings in order, drops the oldest of their schedules' history, and returns the new ids. */
export async function addFirings(tx: Queryable, firings: NewFiring[]): Promise<number[]> {
  return (await insert(tx, JSON.stringify(firings))).map(({ id }) => id);
}

const closeEndedSql = (scheduleIds: string): string => `
  UPDATE millrace.firing f SET open = false
  WHERE schedule_id = ANY(${scheduleIds}) AND open AND state = 'launched'
    AND coalesce((SELECT ${OUT_OF_THE_WAY} FROM millrace.execution WHERE id = f.execution_id), true)`;

export interface OpenFiring {
  id: number;
  scheduleId: number;
  logicalTime: Date;
  /** Null while it waits. */
  executionId: number | null;
}

const closeEnded = prepared(closeEndedSql('$1::bigint[]'));
const selectOpen = prepared<OpenFiring>(`
  SELECT id, schedule_id AS "scheduleId", logical_time AS "logicalTime", execution_id AS "executionId"
  FROM millrace.firing WHERE schedule_id = ANY($1::bigint[]) AND open AND (cause = 'backfill') = false
  ORDER BY number`);

/** The firings that wait or run, apart from backfills. */
export async function findOpenFirings(tx: Queryable, scheduleIds: number[]): Promise<OpenFiring[]> {
  const [, open] = await Promise.all([closeEnded(tx, scheduleIds), selectOpen(tx, scheduleIds)]);
  return open;
}

export interface ScheduledFiring extends StoredSchedule {
  firingId: number;
  logicalTime: Date;
}

const FIRING_COLUMNS = `${SCHEDULE_COLUMNS}, f.id AS "firingId", f.logical_time AS "logicalTime"`;
const WITH_WAITING = `SELECT DISTINCT schedule_id FROM millrace.firing WHERE state = 'waiting'`;
const NOT_HELD = `(s.next_at IS NOT NULL OR f.cause = 'manual')`;

const closeEndedAhead = prepared(closeEndedSql(`ARRAY(${WITH_WAITING})`));
// Backfills form a line of their own, so that a long one never costs tonight's run.
const selectStartable = prepared<ScheduledFiring>(`
  SELECT ${FIRING_COLUMNS} FROM millrace.schedule s, LATERAL (
    SELECT id, logical_time, cause FROM millrace.firing
    WHERE schedule_id = s.id AND state = 'waiting' AND concurrency IS NULL
    UNION ALL
    SELECT id, logical_time, cause FROM (VALUES (false), (true)) line(backfill), LATERAL (
      SELECT *, row_number() OVER (ORDER BY number) AS place FROM millrace.firing
      WHERE schedule_id = s.id AND open AND (cause = 'backfill') = line.backfill
      ORDER BY number LIMIT ${LARGEST_CONCURRENCY}) front
    WHERE state = 'waiting' AND place <= concurrency) f
  WHERE s.id = ANY(ARRAY(${WITH_WAITING})) AND ${NOT_HELD} ORDER BY f.id`);

/** The waiting firings whose turn has come. None can lose its turn again, as none joins ahead of it. */
export async function findStartableFirings(tx: Queryable): Promise<ScheduledFiring[]> {
  const [, startable] = await Promise.all([closeEndedAhead(tx), selectStartable(tx)]);
  return startable;
}

const selectWaiting = prepared<{ id: number }>(`
  SELECT id FROM millrace.firing f WHERE id = ANY($1::bigint[]) AND state = 'waiting'
    AND (SELECT ${NOT_HELD} FROM millrace.schedule s WHERE id = f.schedule_id)`);

/** Those of the firings that nobody has launched, replaced, paused or removed meanwhile. */
export async function stillWaiting(tx: Queryable, ids: number[]): Promise<Set<number>> {
  return new Set((await selectWaiting(tx, ids)).map(({ id }) => id));
}

export interface FiringOutcome {
  id: number;
  state: Exclude<FiringState, 'waiting'>;
  reason?: string;
  executionId?: number;
}

const settle = prepared(`
  UPDATE millrace.firing f SET state = o.state, reason = o.reason, execution_id = o."executionId",
    open = o.state = 'launched', overdue_at = CASE WHEN o.state = 'launched' THEN overdue_at END
  FROM json_to_recordset($2) AS o(id bigint, state text, reason text, "executionId" bigint)
  WHERE f.id = ANY($1::bigint[]) AND f.id = o.id`);

export async function settleFirings(tx: Queryable, outcomes: FiringOutcome[]): Promise<void> {
  if (outcomes.length === 0) return;
  await settle(
    tx,
    outcomes.map(({ id }) => id),
    storableJson(outcomes),
  );
}

const WAITING_BACKFILL = `schedule_id = $1 AND state = 'waiting' AND cause = 'backfill'`;

const countWaiting = prepared<{ count: number }>(
  `SELECT count(*) FROM millrace.firing WHERE ${WAITING_BACKFILL}`,
);

export async function countWaitingBackfill(db: Queryable, scheduleId: number): Promise<number> {
  return (await countWaiting(db, scheduleId))[0]?.count ?? 0;
}

const cancel = prepared(`
  UPDATE millrace.firing SET state = 'cancelled', open = false
  WHERE ${WAITING_BACKFILL} RETURNING id`);

export async function cancelWaitingBackfill(tx: Queryable, scheduleId: number): Promise<number> {
  return (await cancel(tx, scheduleId)).length;
}

const checkDeadlines = prepared<ScheduledFiring & { executionId: number | null }>(`
  WITH f AS (
    UPDATE millrace.firing f SET overdue_at = NULL, overdue = state = 'waiting' OR EXISTS (
      SELECT FROM millrace.execution
      WHERE id = f.execution_id AND (NOT ${SURELY_ENDED} OR ended_at > f.overdue_at))
    WHERE overdue_at <= $1 RETURNING *
  )
  SELECT ${FIRING_COLUMNS}, f.execution_id AS "executionId"
  FROM f JOIN millrace.schedule s ON s.id = f.schedule_id WHERE f.overdue ORDER BY f.id`);

/** Checks each deadline that has passed, once, and returns the firings that missed theirs. */
export function markOverdueFirings(
  tx: Queryable,
  now: Date,
): Promise<(ScheduledFiring & { executionId: number | null })[]> {
  return checkDeadlines(tx, now);
}
