import { describeError, isRecord, parseExactJson } from '@millrace/contracts';
import { invalid, type ItemError, requireWholeNumber } from '../errors.js';
import type { Reader } from '../steps/items.js';
import { type ColumnType, type ColumnValue, rowMaker, type ValueFormats } from './columns.js';
import { badRecord, type FileOptions, fileReader, type FileRecords } from './file-reader.js';
import { linesOf, type TextSource } from './text.js';

/** One record for each line that is not blank. `parse` throws for a bad one. */
async function* lineRecords<Item>(
  source: TextSource,
  linesDone: number,
  parse: (line: string) => Item,
): AsyncGenerator<FileRecords<Item>> {
  for await (const { text, firstLine } of linesOf(source, linesDone)) {
    const records: (Item | ItemError)[] = [];
    const lastLines: number[] = [];
    text.split('\n').forEach((line, index) => {
      if (line.trim() === '') return;
      lastLines.push(firstLine + index);
      try {
        records.push(parse(line));
      } catch (error) {
        records.push(badRecord(source.file, firstLine + index, describeError(error), line));
      }
    });
    yield { records, lastLines };
  }
}

/** Reads one JSON value a line. `parse` checks each and gives it its type, as a zod schema's does. */
export function jsonLinesReader<Item = unknown>(
  options: FileOptions & { parse?: (value: unknown) => Item },
): Reader<Item> {
  const { parse = (value) => unlessWholeList(value) as Item } = options;
  return fileReader(options, (source, linesDone) =>
    lineRecords(source, linesDone, (line) => parse(valueOf(line))),
  );
}

const ONE_A_LINE = 'JSON Lines has one whole value on each line. "jq -c .[]" makes that of a list.';

function valueOf(line: string): unknown {
  try {
    return parseExactJson(line);
  } catch (error) {
    if (!/[[{,]$/.test(line.trimEnd())) throw error;
    throw invalid('BAD_RECORD', 'the value goes on in the next line.', ONE_A_LINE);
  }
}

/** A file of plain JSON is often one line, and would pass for a single item. */
function unlessWholeList(value: unknown): unknown {
  if (!Array.isArray(value) || !isRecord(value[0])) return value;
  const remedy = `${ONE_A_LINE} If each line is meant to be a list, give the option parse.`;
  throw invalid('BAD_RECORD', 'the line is a list of objects.', remedy);
}

/** The first and last character of a column, counted from 1, and its type if that is not text. */
type FixedColumn = readonly [first: number, last: number, type?: ColumnType];

type FixedRow<Columns extends Record<string, FixedColumn>> = {
  -readonly [Name in keyof Columns]: Columns[Name][2] extends ColumnType
    ? ColumnValue<Columns[Name][2]>
    : string;
};

/** Reads columns at fixed places, without their padding. `skipLines` passes over a heading. */
export function fixedWidthReader<const Columns extends Record<string, FixedColumn>>(
  options: FileOptions & ValueFormats & { columns: Columns; skipLines?: number },
): Reader<FixedRow<Columns>> {
  const columns = Object.entries(options.columns).map(
    ([name, [first, last, type = 'text']], index) => {
      requireWholeNumber(`The start of column "${name}"`, first, 1);
      requireWholeNumber(`The end of column "${name}"`, last, first);
      return { name, first, last, type, index };
    },
  );
  // Editors trim the padding at the end of a line, so it need only reach into the last required column.
  const shortest = Math.max(
    0,
    ...columns.map(({ first, type }) => (type.endsWith('?') ? 0 : first)),
  );
  return fileReader(options, async function* (source, linesDone) {
    const makeRow = await rowMaker(columns, options);
    yield* lineRecords(source, Math.max(linesDone, options.skipLines ?? 0), (line) => {
      const characters = /[\uD800-\uDFFF]/.test(line) ? [...line] : line;
      const fields = columns.map(({ first, last }) => {
        const part = characters.slice(first - 1, last);
        return (typeof part === 'string' ? part : part.join('')).trim();
      });
      const row =
        characters.length < shortest
          ? `the line has ${characters.length} characters, and a column begins at ${shortest}.`
          : makeRow(fields);
      if (typeof row === 'string') throw invalid('BAD_RECORD', row);
      return row as FixedRow<Columns>;
    });
  });
}
