import { countLines, fromLine, type Lines, LONGEST_RECORD, recordTooLong } from './text.js';

/** A line whose quotes are wrong. Parsing starts afresh on the next, so no other row is lost. */
export class Malformed {
  constructor(
    readonly problem: string,
    readonly text: string,
  ) {}
}

/** Rows that follow each other, from `firstLine` on. */
export interface CsvRows {
  rows: (string[] | Malformed)[];
  firstLine: number;
  lastLines: number[];
}

interface Parsed {
  data: string[][];
  errors: { code: string; row: number }[];
}

export async function* csvRows(
  file: string,
  blocks: AsyncIterable<Lines> | Iterable<Lines>,
  delimiter: string,
): AsyncGenerator<CsvRows> {
  const { default: Papa } = await import('papaparse');
  const parser = new Papa.Parser({ delimiter, newline: '\n', fastMode: false });
  let waiting: Lines = { text: '', firstLine: 1 };

  function* parseWaiting(atEnd: boolean): Generator<CsvRows> {
    // The parser reads on past an error, so after one it gets a line, and then twice as much each time.
    let reach = Infinity;
    while (waiting.text) {
      const { firstLine } = waiting;
      const text = waiting.text.slice(0, waiting.text.indexOf('\n', reach) + 1 || undefined);
      const isAll = text.length === waiting.text.length;
      const { data, errors } = parser.parse(text, 0, false) as Parsed;
      const [error] = errors;
      // The last line break is followed by one more row, which is empty.
      data.length = error ? error.row : data.length - 1;
      const lastLines = lastLinesOf(data, firstLine, !error && countLines(text) === data.length);
      if (text.length > LONGEST_RECORD) checkLengths(file, waiting, lastLines);
      yield { rows: data, firstLine, lastLines };
      const line = (lastLines.at(-1) ?? firstLine - 1) + 1;
      waiting = isAll && !error ? { text: '', firstLine: line } : fromLine(waiting, line);
      const needsMore = !error || (error.code === 'MissingQuotes' && !(isAll && atEnd));
      if (needsMore && isAll) return;
      reach = needsMore ? 2 * text.length : 0;
      if (needsMore) continue;
      const problem = 'a quote is not closed, or text follows the closing quote.';
      const rows = [new Malformed(problem, waiting.text.slice(0, waiting.text.indexOf('\n')))];
      yield { rows, firstLine: line, lastLines: [line] };
      waiting = fromLine(waiting, line + 1);
    }
  }

  // A long quoted field is parsed again only when its text has doubled, which keeps the work linear.
  let enough = 0;
  for await (const block of blocks) {
    waiting = waiting.text ? { ...waiting, text: waiting.text + block.text } : block;
    if (waiting.text.length < enough) continue;
    yield* parseWaiting(false);
    if (waiting.text.length > LONGEST_RECORD) throw recordTooLong(file, waiting.firstLine);
    enough = Math.min(2 * waiting.text.length, LONGEST_RECORD);
  }
  yield* parseWaiting(true);
}

function checkLengths(file: string, lines: Lines, lastLines: number[]): void {
  for (const lastLine of lastLines) {
    const rest = fromLine(lines, lastLine + 1);
    const length = lines.text.length - rest.text.length - '\n'.length;
    if (length > LONGEST_RECORD) throw recordTooLong(file, lines.firstLine);
    lines = rest;
  }
}

function lastLinesOf(rows: string[][], firstLine: number, oneLineEach: boolean): number[] {
  let line = firstLine - 1;
  return rows.map((row) =>
    oneLineEach ? ++line : (line += row.reduce((sum, field) => sum + countLines(field), 1)),
  );
}

export function isBlank(fields: string[]): boolean {
  return fields.every((field) => field.trim() === '');
}

/** Quotes a field if it needs it. */
export function csvField(delimiter: string): (text: string) => string {
  const special = new RegExp(`["\\r\\n]|${RegExp.escape(delimiter)}`);
  return (text) => (special.test(text) ? `"${text.replaceAll('"', '""')}"` : text);
}
