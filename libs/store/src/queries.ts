import pg from 'pg';

/** The pool, or the connection of a transaction. */
export type Queryable = Pick<pg.ClientBase, 'query'>;

/** Ids and counts stay below 2^53, so `bigint` is read as a number. */
export const types = new pg.TypeOverrides();
types.setTypeParser(pg.types.builtins.INT8, Number);

/** Runs a statement whose text varies from call to call. */
export async function rowsOf<Row>(
  db: Queryable,
  text: string,
  values: unknown[] = [],
): Promise<Row[]> {
  return (await db.query(text, values)).rows as Row[];
}

let preparedCount = 0;

/** A statement that each connection parses once. Calling it sends it at once, so calls pipeline. */
export function prepared<Row = never>(
  text: string,
): (db: Queryable, ...values: unknown[]) => Promise<Row[]> {
  const name = `millrace_${++preparedCount}`;
  return async (db, ...values) => (await db.query({ name, text, values })).rows as Row[];
}
