import {
  ARRAY_TYPES_READ_AS_TEXT,
  connectionStringOf,
  describeError,
  TEXT_ARRAY_TYPE,
  wholeNumber,
} from '@millrace/contracts';
import { isConnectionError } from '@millrace/store';
import pg from 'pg';
import { outage } from './app.js';
import { compileExpression, type Expression } from './expression/expression.js';
import { fieldOf, parseJson, toText } from './expression/values.js';
import type { Message } from './message.js';
import { invalidOption, type Options } from './options.js';

export type Row = Record<string, unknown>;

const {
  INT8,
  NUMERIC,
  JSON: JSON_TYPE,
  JSONB,
  DATE,
  TIMESTAMP,
  TIMESTAMPTZ,
  INTERVAL,
  BYTEA,
} = pg.types.builtins;

/** No value loses a digit on its way to JSON: what a number cannot hold stays text. */
const types = new pg.TypeOverrides();
types.setTypeParser(INT8, wholeNumber);
types.setTypeParser(NUMERIC, (text) => (/^[-\d.]{1,15}$/.test(text) ? Number(text) : text));
for (const type of [JSON_TYPE, JSONB]) types.setTypeParser(type, parseJson);
for (const type of [DATE, INTERVAL, BYTEA]) types.setTypeParser(type, String);
for (const type of [TIMESTAMP, TIMESTAMPTZ])
  types.setTypeParser(type, (text) => text.replace(' ', 'T').replace(/[+-]\d\d$/, '$&:00'));
for (const type of ARRAY_TYPES_READ_AS_TEXT)
  types.setTypeParser(type, pg.types.getTypeParser(TEXT_ARRAY_TYPE as number));

/** Reads `spring.datasource.*`. The result connects, and fails if it cannot. */
export function dataSource(options: Options): () => Promise<pg.Pool> {
  const written = options.text('url');
  const [user, password] = [options.optional('username'), options.optional('password')];
  if (/^jdbc:(?!postgresql:)/.test(written)) {
    throw invalidOption(
      'The built-in jdbc apps work with PostgreSQL only.',
      'Write the URL as jdbc:postgresql://host:5432/database.',
    );
  }
  return async () => {
    const url = new URL(written.replace(/^jdbc:/, ''));
    if (user) url.searchParams.set('user', user);
    if (password) url.searchParams.set('password', password);
    const pool = new pg.Pool({
      connectionString: connectionStringOf(url.href),
      types,
      connectionTimeoutMillis: 10_000,
      keepAlive: true,
    });
    // A connection that dies fails its query; unheard, it would also crash Node.
    const ignore = (): void => undefined;
    pool.on('error', ignore).on('connect', (client) => client.on('error', ignore));
    await pool.query('SELECT');
    return pool;
  };
}

export async function run(
  db: Pick<pg.Pool, 'query'>,
  sql: string,
  values: unknown[] = [],
): Promise<Row[]> {
  try {
    const parameters = values.map((value) =>
      value === null || Buffer.isBuffer(value) ? value : toText(value),
    );
    return (await db.query<Row>(sql, parameters)).rows;
  } catch (error) {
    throw isConnectionError(error)
      ? outage(`The database is out of reach: ${describeError(error)}`)
      : error;
  }
}

/** Turns each `:name` into one parameter for each of its values, so that no value becomes SQL. */
export function bindNames(sql: string, valuesOf: (name: string) => unknown[]): [string, unknown[]] {
  const values: unknown[] = [];
  const text = sql.replace(
    /'[^']*'|"[^"]*"|--.*|\/\*[^]*?(?:\*\/|$)|::|:([A-Za-z_]\w*)/g,
    (all, name?: string) =>
      name
        ? valuesOf(name)
            .map((value) => `$${values.push(value)}`)
            .join()
        : all,
  );
  return [text, values];
}

export function payloadField(name: string): Expression {
  return (message) => fieldOf((message as Message).payload, name);
}

/** A list of `name:expression`, where a bare name reads that field of the payload. */
export function namedExpressions(items: string[]): Map<string, Expression> {
  return new Map(
    items.map((item) => {
      const [, name = '', source] = /^([^:]*?)\s*(?::(.*))?$/s.exec(item) ?? [];
      const field = name.replaceAll('"', '');
      return [name, source === undefined ? payloadField(field) : compileExpression(source)];
    }),
  );
}
