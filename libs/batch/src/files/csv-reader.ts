import { invalid, type ItemError, requireWholeNumber } from '../errors.js';
import { placesOf } from '../names.js';
import type { Reader } from '../steps/items.js';
import { type Column, type ColumnType, type Row, rowMaker, type ValueFormats } from './columns.js';
import { checkedDelimiter, type CsvHeader, type CsvLayout, readCsvHeader } from './csv-header.js';
import { csvField, csvRows, isBlank } from './csv-syntax.js';
import { badRecord, type FileOptions, fileReader, type FileRecords } from './file-reader.js';
import { linesOf, type TextSource } from './text.js';

export interface CsvOptions extends FileOptions, CsvLayout, ValueFormats {
  /** False if the file has no header. Its fields are then the `columns`, in order. */
  header?: boolean;
}

type ColumnTypes = Record<string, ColumnType>;

/**
 * Reads CSV. `columns` picks columns by their header, whatever its case and spacing, and gives their
 * types. Without it, every column is read as text.
 */
export function csvReader<const Columns extends ColumnTypes = Record<string, 'text'>>(
  options: CsvOptions & { columns?: Columns },
): Reader<Row<Columns>> {
  const { columns: types } = options;
  if (options.headerLine !== undefined) requireWholeNumber('headerLine', options.headerLine, 1);
  if (options.header === false && !types) {
    throw invalid('INVALID_JOB', 'A CSV file without a header needs the option columns.');
  }
  return fileReader(options, async function* (source, linesDone) {
    const names = Object.keys(types ?? {});
    const header =
      options.header === false
        ? { delimiter: checkedDelimiter(options.delimiter ?? ','), names, lastLine: 0 }
        : await readCsvHeader(source, options, names);
    const columns = findColumns(source.file, header, types);
    yield* csvRecords<Row<Columns>>(source, linesDone, header, columns, options);
  });
}

function findColumns(file: string, header: CsvHeader, types?: ColumnTypes): Column[] {
  const wanted = types ?? Object.fromEntries(header.names.filter(Boolean).map((n) => [n, 'text']));
  return Object.entries(wanted as ColumnTypes).map(([name, type]) => {
    const [index, another] = placesOf(name, header.names);
    if (index !== undefined && another === undefined) return { name, type, index };
    const count = index === undefined ? 'no' : 'more than one';
    throw headerError(file, header, `has ${count} column "${name}"`);
  });
}

export function headerError(file: string, header: CsvHeader, problem: string, more = ''): Error {
  return invalid(
    'CSV_HEADER',
    `${file}, line ${header.lastLine}: the header ${problem}. It has: ${header.names.join(', ').slice(0, 500)}.`,
    `${more}If that is not the header, use the options headerLine (--header-line) and delimiter (--delimiter).`,
  );
}

export async function* csvRecords<Item>(
  source: TextSource,
  linesDone: number,
  { delimiter, names, lastLine }: CsvHeader,
  columns: Column[],
  formats: ValueFormats,
): AsyncGenerator<FileRecords<Item>> {
  const makeRow = await rowMaker(columns, formats);
  // Spreadsheets pad rows with delimiters, and may leave those out again.
  const fewestFields = names.findLastIndex(Boolean) + 1;
  // A caller that takes every named column would not notice that one without a name is lost.
  const takesAll = columns.length === names.filter(Boolean).length;
  const unnamed = takesAll ? names.flatMap((name, index) => (name ? [] : index)) : [];

  const convert = (fields: string[]): Item | string => {
    if (fields.length < fewestFields || fields.length > names.length) {
      const count = `the row has ${fields.length} field${fields.length === 1 ? '' : 's'} where the header has ${names.length}.`;
      if (fields.length < fewestFields) return count;
      return `${count} A value that holds ${JSON.stringify(delimiter)} needs quotes around it.`;
    }
    for (const index of unnamed) {
      if (fields[index]?.trim())
        return `field ${index + 1} has a value, and no name in the header.`;
    }
    return makeRow(fields) as Item | string;
  };

  const blocks = linesOf(source, Math.max(linesDone, lastLine));
  for await (const block of csvRows(source.file, blocks, delimiter)) {
    const records: (Item | ItemError)[] = [];
    const lastLines: number[] = [];
    block.rows.forEach((row, index) => {
      const malformed = !Array.isArray(row);
      if (!malformed && isBlank(row)) return;
      const result = malformed ? row.problem : convert(row);
      lastLines.push(block.lastLines[index] as number);
      if (typeof result !== 'string') return void records.push(result);
      const line = index === 0 ? block.firstLine : (block.lastLines[index - 1] as number) + 1;
      const text = malformed ? row.text : row.map(csvField(delimiter)).join(delimiter);
      records.push(badRecord(source.file, line, result, text));
    });
    yield { records, lastLines };
  }
}
