import type { ScheduleSettings } from '@millrace/contracts';
import type { Database } from '../database.js';
import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';

/** A schedule has changed, or has new firings that wait. */
export const SCHEDULES_SIGNAL = 'schedules';

export interface StoredSchedule {
  id: number;
  name: string;
  taskName: string;
  settings: ScheduleSettings;
  /** Null while it is paused. */
  nextAt: Date | null;
}

export const SCHEDULE_COLUMNS = `s.id, s.name, s.task_name AS "taskName", s.settings, s.next_at AS "nextAt"`;

const lock = prepared(`SELECT pg_advisory_xact_lock(hashtext('millrace schedules'))`);
const clock = prepared<{ now: Date }>(`SELECT clock_timestamp() AS now`);

/**
 * Changes to schedules and firings take turns, and all go by the database's clock. That is why any
 * number of schedulers record an occurrence once.
 */
export function changeSchedules<T>(
  database: Database,
  change: (tx: Queryable, now: Date) => Promise<T>,
): Promise<T> {
  return database.transaction(async (tx) => {
    const [, [time]] = await Promise.all([lock(tx), clock(tx)]);
    return change(tx, (time as { now: Date }).now);
  });
}

const signal = prepared(`SELECT ${signalSql(SCHEDULES_SIGNAL)}`);

export async function wakeSchedulers(tx: Queryable): Promise<void> {
  await signal(tx);
}

const byName = prepared<StoredSchedule>(
  `SELECT ${SCHEDULE_COLUMNS} FROM millrace.schedule s WHERE name = $1`,
);

export async function findSchedule(
  db: Queryable,
  name: string,
): Promise<StoredSchedule | undefined> {
  return (await byName(db, name))[0];
}

const all = prepared<StoredSchedule>(
  `SELECT ${SCHEDULE_COLUMNS} FROM millrace.schedule s ORDER BY name`,
);

export function findAllSchedules(db: Queryable): Promise<StoredSchedule[]> {
  return all(db);
}

const due = prepared<StoredSchedule>(`
  SELECT ${SCHEDULE_COLUMNS} FROM millrace.schedule s WHERE next_at <= $1
  ORDER BY next_at LIMIT $2 FOR NO KEY UPDATE`);

export function findDueSchedules(
  tx: Queryable,
  now: Date,
  limit: number,
): Promise<StoredSchedule[]> {
  return due(tx, now, limit);
}

const upsert = prepared(`
  INSERT INTO millrace.schedule (name, task_name, settings, next_at) VALUES ($1, $2, $3, $4)
  ON CONFLICT (name) DO UPDATE
    SET task_name = excluded.task_name, settings = excluded.settings, next_at = excluded.next_at`);

export async function saveSchedule(
  tx: Queryable,
  { name, taskName, settings, nextAt }: Omit<StoredSchedule, 'id'>,
): Promise<void> {
  await upsert(tx, name, taskName, JSON.stringify(settings), nextAt);
}

const move = prepared(`
  UPDATE millrace.schedule s SET next_at = given.at
  FROM unnest($1::bigint[], $2::timestamptz[]) AS given(id, at)
  WHERE s.id = ANY($1) AND s.id = given.id`);

export async function setNextOccurrences(
  tx: Queryable,
  schedules: Pick<StoredSchedule, 'id' | 'nextAt'>[],
): Promise<void> {
  await move(
    tx,
    schedules.map(({ id }) => id),
    schedules.map(({ nextAt }) => nextAt),
  );
}

const remove = prepared<StoredSchedule>(`
  DELETE FROM millrace.schedule s WHERE name = $1 OR task_name = $2 RETURNING ${SCHEDULE_COLUMNS}`);

export function removeSchedules(
  tx: Queryable,
  which: { name?: string; taskName?: string },
): Promise<StoredSchedule[]> {
  return remove(tx, which.name ?? null, which.taskName ?? null);
}

export interface Outlook {
  now: Date;
  nextOccurrence: Date | null;
  nextDeadline: Date | null;
  hasWaiting: boolean;
}

const outlook = prepared<Outlook>(`
  SELECT clock_timestamp() AS now,
    (SELECT min(next_at) FROM millrace.schedule) AS "nextOccurrence",
    (SELECT min(overdue_at) FROM millrace.firing) AS "nextDeadline",
    EXISTS (SELECT FROM millrace.firing WHERE state = 'waiting') AS "hasWaiting"`);

/** All that an idle scheduler asks: the ends of three indexes, however many schedules there are. */
export async function readOutlook(db: Queryable): Promise<Outlook> {
  return (await outlook(db))[0] as Outlook;
}
