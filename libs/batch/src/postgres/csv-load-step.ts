import { resolve } from 'node:path';
import pg from 'pg';
import type { Column, ColumnType, ValueFormats } from '../files/columns.js';
import { type CsvHeader, type CsvLayout, readCsvHeader } from '../files/csv-header.js';
import { csvRecords, headerError } from '../files/csv-reader.js';
import { fileReader } from '../files/file-reader.js';
import { looseName } from '../names.js';
import type { SkipPolicy } from '../steps/chunk-options.js';
import { chunkStep } from '../steps/chunk-step.js';
import type { Step, StepOptions } from '../steps/step.js';
import { connect } from './connect.js';
import { postgresWriter } from './postgres-writer.js';
import * as tables from './tables.js';

export interface CsvLoadOptions extends StepOptions, CsvLayout, ValueFormats {
  file: string;
  encoding?: string | undefined;
  url: string;
  table: string;
  /** Creates the table if it is missing, with a text column for each name in the header. */
  createTable?: boolean;
  /** Leaves out the file's columns that the table lacks, which are otherwise an error. */
  ignoreExtraColumns?: boolean;
  chunkSize?: number;
  skip?: SkipPolicy;
}

// Numbers stay text on their way, so that PostgreSQL gets every digit.
const COLUMN_TYPES: Record<string, ColumnType> = {
  int2: 'integer?',
  int4: 'integer?',
  int8: 'bigint?',
  numeric: 'decimal?',
  float4: 'decimal?',
  float8: 'decimal?',
  money: 'decimal?',
  bool: 'boolean?',
  date: 'date?',
  timestamp: 'timestamp?',
  timestamptz: 'timestamp?',
};

/** A step that loads a CSV file into a table: columns are matched by header, and typed by the table. */
export function csvLoadStep(options: CsvLoadOptions): Step {
  const { name, on, startLimit, allowStartIfComplete, listeners, chunkSize, skip } = options;
  let header: CsvHeader;
  let columns: Column[];
  const load = chunkStep({
    ...{ name, on, startLimit, allowStartIfComplete, listeners, chunkSize, skip },
    reader: fileReader<object>(options, (source, linesDone) =>
      csvRecords(source, linesDone, header, columns, options),
    ),
    writer: postgresWriter({ url: options.url, table: options.table }),
  });
  return {
    ...load,
    async execute(run) {
      const client = await connect(options.url);
      ({ header, columns } = await matchFileToTable(client, options).finally(() => client.end()));
      await load.execute(run);
    },
  };
}

async function matchFileToTable(
  client: pg.Client,
  options: CsvLoadOptions,
): Promise<{ header: CsvHeader; columns: Column[] }> {
  const file = resolve(options.file);
  const existing = await tables.findTable(client, options.table);
  const expected = existing?.columns.map(({ name }) => name);
  const header = await readCsvHeader({ file, encoding: options.encoding }, options, expected);
  if (!existing && options.createTable) await createTextTable(client, options.table, file, header);
  const advice = 'Create it, or use the option createTable (--create-table).';
  const table = existing ?? (await tables.getTable(client, options.table, advice));

  const columns = header.names.flatMap((heading, index): Column[] => {
    const column = heading ? tables.findColumn(table, heading) : undefined;
    if (column) return [{ name: column.name, index, type: typeFor(column) }];
    if (!heading || options.ignoreExtraColumns) return [];
    throw headerError(
      file,
      header,
      `names "${heading}", which is not a column of ${table.sql} (${tables.columnNames(table)})`,
      'To leave it out, use the option ignoreExtraColumns (--ignore-extra-columns). ',
    );
  });
  if (columns.length === 0) throw headerError(file, header, `names no column of ${table.sql}`);
  requireDistinct(
    file,
    header,
    columns.map(({ name }) => name),
  );
  return { header, columns };
}

/** An empty field is null, unless the column takes text and no null. */
function typeFor({ type, notNull }: tables.TableColumn): ColumnType {
  return COLUMN_TYPES[type] ?? (notNull ? 'text' : 'text?');
}

async function createTextTable(
  client: pg.Client,
  table: string,
  file: string,
  header: CsvHeader,
): Promise<void> {
  const names = header.names
    .filter(Boolean)
    .map((name) => name.normalize().toLowerCase().replace(/\s+/g, '_'));
  requireDistinct(file, header, names.map(looseName));
  const tooLong = names.find((name) => Buffer.byteLength(name) > 63);
  if (tooLong)
    throw headerError(file, header, `names "${tooLong}", which is too long for a column`);
  const columns = names.map((name) => `${pg.escapeIdentifier(name)} text`);
  await tables.createTable(client, tables.tableSql(table, true), columns.join());
}

function requireDistinct(file: string, header: CsvHeader, names: string[]): void {
  const repeated = names.find((name, place) => names.indexOf(name) < place);
  if (repeated !== undefined) throw headerError(file, header, `has "${repeated}" more than once`);
}
