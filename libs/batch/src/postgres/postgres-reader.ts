import { describeError } from '@millrace/contracts';
import pg from 'pg';
import { invalid, requireWholeNumber } from '../errors.js';
import { type Block, readBlocks } from '../steps/block-reader.js';
import type { Reader } from '../steps/items.js';
import { withConnection } from './connect.js';
import { getTable } from './tables.js';

/** Values of a key, as text. Null leaves that side open. */
export interface KeyRange {
  after: string | null;
  upTo: string | null;
}

export type PostgresSource = { url: string } & (
  | { /** `table` or `schema.table`. */ table: string }
  | { /** A SELECT, with `$1` and so on for the values. */ query: string; values?: unknown[] }
);

export type PostgresReaderOptions = PostgresSource & {
  /** The columns that rows are read in order of. Together they must be unique, and never null. */
  key: string | readonly string[];
  /** Rows to a query: 1,000 unless set. */
  pageSize?: number;
  /** Reads only the rows whose first key column is in this range. */
  range?: KeyRange;
};

const KEY = 'millrace_key_';

// A Date would lose microseconds, and shift a day or a wall-clock time by this machine's zone.
const types = new pg.TypeOverrides();
for (const name of ['DATE', 'TIMESTAMP', 'TIMESTAMPTZ', 'INTERVAL'] as const) {
  types.setTypeParser(pg.types.builtins[name], (text) => text);
}

/** Reads rows a page at a time, each page from the key after the last, with no long transaction. */
export function postgresReader<Row extends object = Record<string, unknown>>(
  options: PostgresReaderOptions,
): Reader<Row> {
  requireWholeNumber('The page size', options.pageSize ?? 1, 1);
  return {
    open: (position) =>
      withConnection(options.url, async (client) => {
        const start = (position ?? null) as string[] | null;
        const reader = readBlocks(
          pages<Row>(await pageQuery(client, options), options, start),
          start,
        );
        return {
          ...reader,
          close: () => Promise.resolve(reader.close()).finally(() => client.end()),
        };
      }),
  };
}

interface Page {
  names: string[];
  /** Each has the values of `names`, and then the key's columns as text, which loses nothing. */
  rows: unknown[][];
}

type PageQuery = (after: string[] | null, limit: number) => Promise<Page>;

/** A source's rows under the name `q`. Values given to `run` are numbered after the source's own. */
export interface OpenSource {
  from: string;
  valueCount: number;
  run: (text: string, more?: unknown[]) => Promise<pg.QueryArrayResult>;
}

export async function openSource(client: pg.Client, source: PostgresSource): Promise<OpenSource> {
  const { query, values = [] } =
    'table' in source ? { query: `TABLE ${(await getTable(client, source.table)).sql}` } : source;
  return {
    from: `FROM (${query.replace(/;\s*$/, '')}\n) q`,
    valueCount: values.length,
    run: (text, more = []) =>
      client
        .query({ text, values: [...values, ...more], rowMode: 'array', types })
        .catch((error) => {
          throw invalid('QUERY_FAILED', `The query for the rows failed: ${describeError(error)}.`);
        }),
  };
}

async function pageQuery(client: pg.Client, options: PostgresReaderOptions): Promise<PageQuery> {
  const { from, valueCount, run } = await openSource(client, options);
  const key = [options.key].flat().map((name) => `q.${pg.escapeIdentifier(name)}`);
  const nulls = await run(
    `SELECT ${from} WHERE ${key.map((k) => `${k} IS NULL`).join(' OR ')} LIMIT 1`,
  );
  if (nulls.rows.length > 0) throw badKey(options, 'is null in some row');

  const select = `SELECT q.*, ${key.map((k, at) => `${k}::text AS ${KEY}${at}`).join()} ${from}`;
  const { after: start = null, upTo = null } = options.range ?? {};
  return async (after, limit) => {
    const values: string[] = [];
    const bind = (value: string): string => `$${valueCount + values.push(value)}`;
    const conditions = ['true'];
    if (after) conditions.push(`(${key.join()}) > (${after.map(bind).join()})`);
    else if (start !== null) conditions.push(`${key[0]} > ${bind(start)}`);
    if (upTo !== null) conditions.push(`${key[0]} <= ${bind(upTo)}`);
    const text = `${select} WHERE ${conditions.join(' AND ')} ORDER BY ${key.join()} LIMIT ${limit}`;
    const { fields, rows } = await run(text, values);
    return { names: fields.slice(0, -key.length).map(({ name }) => name), rows };
  };
}

async function* pages<Row>(
  fetch: PageQuery,
  options: PostgresReaderOptions,
  start: string[] | null,
): AsyncGenerator<Block<Row>> {
  const { pageSize = 1000 } = options;
  // The one row more shows whether there is another page, and whether a key repeats across its edge.
  let pending: Promise<Page> | undefined = fetch(start, pageSize + 1);
  while (pending) {
    const { names, rows }: Page = await pending;
    const keyAt = (index: number): string[] => rows[index]?.slice(names.length) as string[];
    const repeated = rows.findIndex((row, index) => sameKey(row, rows[index + 1], names.length));
    if (repeated >= 0)
      throw badKey(options, `is not unique: ${keyAt(repeated).join(', ')} repeats`);
    pending = rows.length > pageSize ? fetch(keyAt(pageSize - 1), pageSize + 1) : undefined;
    // Its error is met when the page is awaited, which a step that ends early never does.
    pending?.catch(() => undefined);
    const blank = Object.fromEntries(names.map((name) => [name, null]));
    const records = rows.slice(0, pageSize).map((values) => {
      const row: Record<string, unknown> = { ...blank };
      names.forEach((name, place) => (row[name] = values[place]));
      return row as Row;
    });
    yield { records, positionAfter: keyAt };
  }
}

function sameKey(row: unknown[], next: unknown[] | undefined, keyStart: number): boolean {
  for (let place = keyStart; place < row.length; place++) {
    if (row[place] !== next?.[place]) return false;
  }
  return true;
}

function badKey({ key }: PostgresReaderOptions, problem: string): Error {
  return invalid(
    'INVALID_KEY',
    `The reader's key (${[key].flat().join(', ')}) ${problem}, so rows could be missed.`,
    'Use the primary key, or add it to the key as its last column.',
  );
}
