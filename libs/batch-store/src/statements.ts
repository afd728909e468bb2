import pg from 'pg';

/** A `pg` pool, or the connection of a transaction. */
export interface Queryable {
  query(statement: { text: string; values?: unknown[] }): Promise<{ rows: unknown[] }>;
}

// Set for each statement, so that ids are numbers whatever the caller's connection does.
const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

let count = 0;

/** A statement that each connection parses once. Calling it sends it at once, so calls pipeline. */
export function statement<Row = never>(
  text: string,
): (db: Queryable, ...values: unknown[]) => Promise<Row[]> {
  const prepared = { name: `millrace_batch_${++count}`, text, types };
  return async (db, ...values) => (await db.query({ ...prepared, values })).rows as Row[];
}

/** JSON for PostgreSQL, which refuses NUL and half a surrogate pair, as an error's text may hold. */
export function asJson(value: unknown): string {
  return JSON.stringify(value, (_, member: unknown) =>
    typeof member === 'string' ? member.replace(/[\0\p{Surrogate}]/gu, '\uFFFD') : member,
  );
}

export const RUNNING = `('STARTING', 'STARTED', 'STOPPING')`;

/** Native rows keep their times in UTC. */
export const NOW = `(clock_timestamp() AT TIME ZONE 'UTC')`;

/** The `short_context` and `serialized_context` of some JSON text, split as Spring Batch does. */
export function contextColumns(text: string): string {
  return `CASE WHEN length(${text}) > 2500 THEN left(${text}, 2492) || ' ...' ELSE ${text} END,
          CASE WHEN length(${text}) > 2500 THEN ${text} END`;
}

/** What job and step rows have in common, for the row `e` and its context `c`. */
export const EXECUTION_COLUMNS = `
  e.status, coalesce(e.exit_code, '') AS "exitCode", coalesce(e.exit_message, '') AS "exitMessage",
  e.start_time AT TIME ZONE e.zone AS "startTime", e.end_time AT TIME ZONE e.zone AS "endTime",
  e.last_updated AT TIME ZONE e.zone AS "lastUpdated",
  coalesce(CASE e.generation WHEN 'native' THEN coalesce(c.serialized_context, c.short_context) END,
           '{}')::json AS context`;
