import { invalid } from '../errors.js';
import { looseName } from '../names.js';
import { csvRows, isBlank, Malformed } from './csv-syntax.js';
import { type Lines, linesOf, type TextSource } from './text.js';

// The earlier wins a tie: a space belongs to the delimiter if every row has it, and a comma is
// the one that also occurs inside values.
const DELIMITERS = ['\t', '; ', ';', '|', ', ', ','];
const SAMPLE_ROWS = 100;
const SAMPLE_CHARACTERS = 32 * 1024;

export interface CsvLayout {
  /** Found from the file unless set: a comma, semicolon, tab or bar. */
  delimiter?: string | undefined;
  /** The header's line, from 1. Found from the file unless set: a title above it is passed over. */
  headerLine?: number | undefined;
}

export interface CsvHeader {
  delimiter: string;
  /** One for each field of a row. A column without a name has an empty one. */
  names: string[];
  lastLine: number;
}

interface SampleRow {
  fields: string[];
  lastLine: number;
}

/** Finds the header. Names that the caller expects in it are better evidence than the rows' shapes. */
export async function readCsvHeader(
  source: TextSource,
  { delimiter: given, headerLine }: CsvLayout,
  expectedNames: string[] = [],
): Promise<CsvHeader> {
  const blocks = await firstBlocks(source, (headerLine ?? 1) - 1);
  const expected = new Set(expectedNames.map(looseName));
  const known = ({ fields }: SampleRow): number =>
    new Set(fields.map(looseName).filter((name) => expected.has(name))).size;
  const candidates = [];
  for (const delimiter of given === undefined ? DELIMITERS : [checkedDelimiter(given)]) {
    const rows = await sampleRows(source.file, blocks, delimiter);
    if (given === undefined && lacksItsSpace(delimiter, rows)) continue;
    const [bestKnown] = rows.filter(known).sort((a, b) => known(b) - known(a));
    const header = headerLine === undefined ? (bestKnown ?? headerByShape(rows)) : rows[0];
    if (!header) continue;
    const width = header.fields.length;
    const alike = rows.slice(rows.indexOf(header)).filter((row) => row.fields.length === width);
    candidates.push({ delimiter, header, width, alike: width > 1 ? alike.length : 0 });
  }
  const [best] = candidates.sort(
    (a, b) => known(b.header) - known(a.header) || b.alike - a.alike || b.width - a.width,
  );
  if (!best) throw invalid('CSV_HEADER', `${source.file} has no header: it is empty.`);
  return {
    delimiter: best.width === 1 && given === undefined ? ',' : best.delimiter,
    names: best.header.fields.map((name) => name.trim()),
    lastLine: best.header.lastLine,
  };
}

/** With `, ` as the delimiter, `1,"a, b"` would be split inside its quotes and not before them. */
function lacksItsSpace(delimiter: string, rows: SampleRow[]): boolean {
  const beforeQuote = delimiter.replace(' ', '"');
  const hasStrayQuote = (field: string): boolean =>
    field.includes(beforeQuote) && !field.includes(delimiter) && field.split('"').length % 2 === 0;
  return delimiter.endsWith(' ') && rows.some(({ fields }) => fields.some(hasStrayQuote));
}

export function checkedDelimiter(text: string): string {
  const delimiter = /^(tab|\\t)$/i.test(text) ? '\t' : text;
  if (/^[^"\r\n]+$/.test(delimiter)) return delimiter;
  throw invalid('INVALID_JOB', `${JSON.stringify(text)} cannot be a delimiter.`);
}

async function firstBlocks(source: TextSource, skip: number): Promise<Lines[]> {
  const blocks: Lines[] = [];
  let length = 0;
  for await (const block of linesOf(source, skip)) {
    blocks.push(block);
    if ((length += block.text.length) >= SAMPLE_CHARACTERS) break;
  }
  return blocks;
}

/** The first rows that are not blank. A malformed one counts as a single field. */
async function sampleRows(file: string, blocks: Lines[], delimiter: string): Promise<SampleRow[]> {
  const sample: SampleRow[] = [];
  for await (const { rows, lastLines } of csvRows(file, blocks, delimiter)) {
    for (const [index, row] of rows.entries()) {
      const fields = row instanceof Malformed ? [row.text] : row;
      if (!isBlank(fields)) sample.push({ fields, lastLine: lastLines[index] as number });
      if (sample.length === SAMPLE_ROWS) return sample;
    }
  }
  return sample;
}

/** The first row that is as wide as the rows usually are, and mostly filled. A title is neither. */
function headerByShape(rows: SampleRow[]): SampleRow | undefined {
  const filled = ({ fields }: SampleRow): number => fields.filter((field) => field.trim()).length;
  const widths = rows.map(({ fields }) => fields.length).filter((width) => width > 1);
  const frequency = (width: number): number => widths.filter((other) => other === width).length;
  const [usual = 1] = widths.toSorted((a, b) => frequency(b) - frequency(a) || b - a);
  const place = rows.findIndex((row) => row.fields.length >= usual && filled(row) * 2 > usual);
  const [header, ...body] = rows.slice(Math.max(place, 0));
  // Names are not numbers, and a few values with a comma do not make a single column into two.
  const looksLikeData = header?.fields.some((field) => /^\s*[+-]?\d[\d.,:/\sT-]*$/.test(field));
  const above = rows.slice(0, Math.max(place, 0));
  const wideRowAbove = above.find((row) => filled(row) > 1);
  if (looksLikeData && wideRowAbove) return wideRowAbove;
  const split = body.filter(({ fields }) => fields.length > 1).length;
  return split * 2 > body.length || (body.length === 0 && !looksLikeData) ? header : rows[0];
}
