import type { Database } from '../database.js';
import { type Conditions, prepared, type Queryable, rowsOf } from '../queries.js';
import type { Subject } from './subjects.js';

export const HOUR_MS = 3_600_000;

/** Each change counts in three sums, so that no total needs more rows than it has names or hours. */
export const sumsOf = (changes: string): string => `
  SELECT subject, sums.*, state, count FROM ${changes} c, LATERAL (VALUES
    ('name', c.name, '-infinity'::timestamptz, c.tasks), ('hour', '', c.hour, ''),
    ('name and hour', c.name, c.hour, c.tasks)
  ) sums(grain, name, hour, tasks) WHERE sums.hour IS NOT NULL`;

export interface Tallying {
  /** On the subject's name, state and tasks alone. */
  where: Conditions;
  /** Whether those conditions look at the name or the tasks. */
  byName: boolean;
  /** Both bounds are included. */
  from?: Date;
  to?: Date;
}

/** The exact number of rows that match. Whole hours come from the tallies, and the rest is counted. */
export async function countTallied(
  db: Queryable,
  { table, nameColumn, stateColumn = 'state', time, split }: Subject,
  { where, byName, from, to }: Tallying,
): Promise<number> {
  const values = [...where.values];
  const at = (ms: number): string =>
    `$${values.push(Number.isFinite(ms) ? new Date(ms) : String(ms))}`;
  const within = (column: string, start: number, comparison: string, end: number): string =>
    `${column} >= ${at(start)} AND ${column} ${comparison} ${at(end)}`;
  const counted = (rows: string, condition: string): string =>
    `(SELECT count(*) FROM ${rows} WHERE ${where} AND ${condition})`;
  const summed = (grain: string, condition: string): string => `(
    SELECT coalesce(sum(count), 0)::bigint FROM (
      SELECT name AS ${nameColumn}, state AS ${stateColumn}, tasks, hour, count FROM millrace.current_tally
      WHERE subject = '${table}' AND grain = '${grain}') tally
    WHERE ${where} AND ${condition})`;

  const parts = [];
  if (from ?? to) {
    const [start, end] = [from?.getTime() ?? -Infinity, to?.getTime() ?? Infinity];
    const [first, last] = wholeHours(start, end);
    const tallied = (period: string): string =>
      counted(`millrace.${table}`, `${split?.tallied ?? 'true'} AND ${period}`);
    parts.push(
      tallied(within(time(''), start, '<', first)),
      summed(byName ? 'name and hour' : 'hour', within('hour', first, '<', last)),
      tallied(within(time(''), last, '<=', end)),
    );
    if (split) parts.push(counted(split.others, within(time(''), start, '<=', end)));
  } else {
    parts.push(summed('name', 'true'));
    if (split) parts.push(counted(split.others, 'true'));
  }
  const [row] = await rowsOf<{ total: number }>(db, `SELECT ${parts.join(' + ')} AS total`, values);
  return row?.total ?? 0;
}

/** Where the whole hours of a period begin and end. If it has none, both are its start. */
function wholeHours(start: number, end: number): [number, number] {
  const [first, last] = [Math.ceil(start / HOUR_MS) * HOUR_MS, Math.floor(end / HOUR_MS) * HOUR_MS];
  return first <= last ? [first, last] : [start, start];
}

const lock = prepared(`SELECT pg_advisory_xact_lock(hashtext('millrace tallies'))`);
// The condition makes it use the index, as one bulk load leaves the table large for good.
const fold = prepared(`
  WITH taken AS (DELETE FROM millrace.tally_change WHERE subject > '' RETURNING *),
    changes AS (SELECT subject, name, state, hour, tasks, sum(count) AS count FROM taken GROUP BY 1, 2, 3, 4, 5)
  INSERT INTO millrace.tally AS t
  SELECT subject, grain, name, hour, tasks, state, sum(count) FROM (${sumsOf('changes')}) s
  GROUP BY 1, 2, 3, 4, 5, 6
  ON CONFLICT (subject, grain, name, hour, tasks, state) DO UPDATE SET count = t.count + excluded.count`);
const dropEmpty = prepared('DELETE FROM millrace.tally WHERE count = 0');

/** Adds up the changes that have gathered. Totals are the same before and after, only quicker. */
export async function foldTallies(database: Database): Promise<void> {
  await database.atomically((tx) => [lock(tx), fold(tx), dropEmpty(tx)]);
}
