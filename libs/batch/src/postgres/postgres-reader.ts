import { describeError } from '@millrace/contracts';
import { ARRAY_TYPES_READ_AS_TEXT, parseExactJson, TEXT_ARRAY_TYPE } from '@millrace/contracts';
import pg from 'pg';
import { invalid, requireWholeNumber } from '../errors.js';
import { type Block, readBlocks } from '../steps/block-reader.js';
import type { Reader } from '../steps/items.js';
import { blankRow } from '../values.js';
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

const { builtins } = pg.types;
const POINT = 600;

// A Date would lose microseconds, and shift a day or a wall-clock time by this machine's zone.
// pg's objects for shapes could not be written back.
const KEPT_AS_TEXT = [
  builtins.DATE,
  builtins.TIMESTAMP,
  builtins.TIMESTAMPTZ,
  builtins.INTERVAL,
  builtins.CIRCLE,
  POINT,
];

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
          pages(await pageQuery<Row>(client, options), options, start),
          start,
        );
        return {
          ...reader,
          close: () => Promise.resolve(reader.close()).finally(() => client.end()),
        };
      }),
  };
}

interface Page<Row> {
  rows: Row[];
  /** For each of the key's columns, every row's value as text, which loses nothing. */
  keys: string[][];
}

type PageQuery<Row> = (after: string[] | null, limit: number) => Promise<Page<Row>>;

/** A source's rows under the name `q`. Values given to `run` are numbered after the source's own. */
export interface OpenSource {
  from: string;
  valueCount: number;
  /** Hands over each row's fields as text, as they arrive, and resolves to the columns. */
  run: (
    text: string,
    more: unknown[],
    onRow: (fields: (string | null)[]) => void,
  ) => Promise<pg.FieldDef[]>;
}

export async function openSource(client: pg.Client, source: PostgresSource): Promise<OpenSource> {
  const { query, values = [] } =
    'table' in source ? { query: `TABLE ${(await getTable(client, source.table)).sql}` } : source;
  return {
    from: `FROM (${query.replace(/;\s*$/, '')}\n) q`,
    valueCount: values.length,
    run: (text, more, onRow) =>
      streamRows(client, { text, values: [...values, ...more] }, onRow).catch((error) => {
        throw invalid('QUERY_FAILED', `The query for the rows failed: ${describeError(error)}.`);
      }),
  };
}

/** pg would first collect the rows in a form of its own, which costs as much as reading them. */
function streamRows(
  client: pg.Client,
  config: pg.QueryConfig,
  onRow: (fields: (string | null)[]) => void,
): Promise<pg.FieldDef[]> {
  return new Promise((resolve, reject) => {
    const query = new pg.Query(config, (error, result) =>
      error ? reject(error) : resolve(result.fields),
    );
    function handleDataRow({ fields }: { fields: (string | null)[] }): void {
      try {
        onRow(fields);
      } catch (error) {
        reject(error as Error);
      }
    }
    client.query(Object.assign(query, { handleDataRow }));
  });
}

async function pageQuery<Row>(
  client: pg.Client,
  options: PostgresReaderOptions,
): Promise<PageQuery<Row>> {
  const { from, valueCount, run } = await openSource(client, options);
  const keyNames = [options.key].flat();
  const key = keyNames.map((name) => `q.${pg.escapeIdentifier(name)}`);
  let hasNull = false;
  const fields = await run(
    `SELECT * ${from} WHERE ${key.map((k) => `${k} IS NULL`).join(' OR ')} LIMIT 1`,
    [],
    () => (hasNull = true),
  );
  if (hasNull) throw badKey(options, 'is null in some row');

  const names = fields.map(({ name }) => name);
  const keyPlaces = keyNames.map((name) => names.indexOf(name));
  const makeRow = rowMaker<Row>(fields);
  // By name, so that a column which is added meanwhile moves nothing.
  const select = `SELECT ${names.map((name) => `q.${pg.escapeIdentifier(name)}`).join()} ${from}`;
  const { after: start = null, upTo = null } = options.range ?? {};
  return async (after, limit) => {
    const values: string[] = [];
    const bind = (value: string): string => `$${valueCount + values.push(value)}`;
    const conditions = ['true'];
    if (after) conditions.push(`(${key.join()}) > (${after.map(bind).join()})`);
    else if (start !== null) conditions.push(`${key[0]} > ${bind(start)}`);
    if (upTo !== null) conditions.push(`${key[0]} <= ${bind(upTo)}`);
    const text = `${select} WHERE ${conditions.join(' AND ')} ORDER BY ${key.join()} LIMIT ${limit}`;
    const page: Page<Row> = { rows: [], keys: key.map(() => []) };
    await run(text, values, (texts) => {
      page.rows.push(makeRow(texts));
      page.keys.forEach((column, at) => column.push(texts[keyPlaces[at] as number] as string));
    });
    return page;
  };
}

function parserOf(type: number): ((text: string) => unknown) | undefined {
  if (KEPT_AS_TEXT.includes(type)) return undefined;
  if (type === builtins.JSON || type === builtins.JSONB) return parseExactJson;
  return pg.types.getTypeParser(ARRAY_TYPES_READ_AS_TEXT.includes(type) ? TEXT_ARRAY_TYPE : type);
}

function rowMaker<Row>(fields: pg.FieldDef[]): (texts: (string | null)[]) => Row {
  const columns = fields.map(({ name, dataTypeID }, place) => ({
    name,
    place,
    parse: parserOf(dataTypeID),
  }));
  const blank = blankRow(fields.map(({ name }) => name));
  return (texts) => {
    const row = { ...blank };
    for (const { name, place, parse } of columns) {
      const text = texts[place];
      if (text != null) row[name] = parse ? parse(text) : text;
    }
    return row as Row;
  };
}

async function* pages<Row>(
  fetch: PageQuery<Row>,
  options: PostgresReaderOptions,
  start: string[] | null,
): AsyncGenerator<Block<Row>> {
  const { pageSize = 1000 } = options;
  // The one row more shows whether there is another page, and whether a key repeats across its edge.
  let pending: Promise<Page<Row>> | undefined = fetch(start, pageSize + 1);
  while (pending) {
    const { rows, keys }: Page<Row> = await pending;
    const keyAt = (index: number): string[] => keys.map((column) => column[index] as string);
    const repeated = rows.findIndex((_, at) => keys.every((key) => key[at] === key[at + 1]));
    if (repeated >= 0)
      throw badKey(options, `is not unique: ${keyAt(repeated).join(', ')} repeats`);
    pending = rows.length > pageSize ? fetch(keyAt(pageSize - 1), pageSize + 1) : undefined;
    // Its error is met when the page is awaited, which a step that ends early never does.
    pending?.catch(() => undefined);
    yield { records: rows.slice(0, pageSize), positionAfter: keyAt };
  }
}

function badKey({ key }: PostgresReaderOptions, problem: string): Error {
  return invalid(
    'INVALID_KEY',
    `The reader's key (${[key].flat().join(', ')}) ${problem}, so rows could be missed.`,
    'Use the primary key, or add it to the key as its last column.',
  );
}
