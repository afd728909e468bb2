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

/**
 * PostgreSQL plans a prepared statement anew at each call for as long as its stored plan looks dearer
 * than those made earlier, when a queue was shorter. That costs more than running it.
 */
export const STORED_PLANS = 'plan_cache_mode = force_generic_plan';

/** For a session that runs only prepared statements. */
export async function keepPlans(session: Queryable): Promise<void> {
  await session.query(`SET ${STORED_PLANS}`);
}

/**
 * An array parameter whose length the planner cannot see. It would otherwise find a short array
 * cheaper than its stored plan assumes, and plan the statement anew at each call.
 */
export function anyLength(parameter: string): string {
  return `ARRAY(SELECT unnest(${parameter}))`;
}

/** JSON for a statement's parameter. PostgreSQL refuses NUL and lone surrogates, which a task can write. */
export function storableJson(value: unknown): string {
  return JSON.stringify(value).replace(
    /(\\\\)|\\u(?:0000|d[89a-f]..)/g,
    (_, backslash?: string) => backslash ?? '\ufffd',
  );
}

/** Collects the conditions of a statement whose filters are optional. */
export class Conditions {
  readonly values: unknown[] = [];
  private readonly parts = ['true'];

  /** Adds the condition, with `?` standing for the value, unless the value is undefined. */
  and(condition: string, value: unknown): this {
    if (value === undefined) return this;
    const position = this.values.push(value);
    this.parts.push(condition.replaceAll('?', () => `$${position}`));
    return this;
  }

  /** Spelt out with OR, so that the planner can combine partial indexes, or read one value's in order. */
  andAnyOf(column: string, texts: readonly string[] | undefined): this {
    const tests = texts?.map((_, index) => `${column} = (?::text[])[${index + 1}]`);
    return this.and(`(${tests?.join(' OR ') || 'cardinality(?::text[]) > 0'})`, texts);
  }

  /** For many values. A single one is compared directly, so that its part of an index is read in order. */
  andAmong(column: string, texts: readonly string[] | undefined): this {
    return texts?.length === 1
      ? this.and(`${column} = ?`, texts[0])
      : this.and(`${column} = ANY(?)`, texts);
  }

  toString(): string {
    return this.parts.join(' AND ');
  }
}
