import { createReadStream } from 'node:fs';
import { pipeline, type Readable } from 'node:stream';
import { describeError, errorCode } from '@millrace/contracts';
import { invalid } from '../errors.js';

/** The most characters in one record. More than this is a missing line break or quote. */
export const LONGEST_RECORD = 16 * 1024 * 1024;

// Large reads seldom wait for another thread; small blocks of text die young, which is cheap.
const READ_BYTES = 1024 * 1024;
const BLOCK_BYTES = 64 * 1024;

/** Whole lines, each ending in `\n`. */
export interface Lines {
  text: string;
  /** From 1. */
  firstLine: number;
}

export interface TextSource {
  file: string;
  encoding?: string | undefined;
}

/** A file's text after its first `skip` lines. CRLF becomes LF, as does CR if it ends the first line. */
export async function* linesOf(source: TextSource, skip = 0): AsyncGenerator<Lines> {
  let firstLine = 1;
  let rest = '';
  let lineEnd: string | undefined;
  // Only a first line can be longer than a block.
  const checked = (text: string): Lines => {
    if (text.indexOf('\n') > LONGEST_RECORD) throw recordTooLong(source.file, firstLine);
    return { text, firstLine };
  };
  for await (const piece of decode(source, () => firstLine)) {
    lineEnd ??= /\n|\r(?=[^\n])/.exec(piece)?.[0];
    const end = Math.max(piece.lastIndexOf('\n'), piece.lastIndexOf(lineEnd ?? '\n')) + 1;
    if (end === 0) {
      rest += piece;
      // The one further character may be the start of a CRLF.
      if (rest.length > LONGEST_RECORD + 1) throw recordTooLong(source.file, firstLine);
      continue;
    }
    const whole = rest + piece.slice(0, end);
    rest = piece.slice(end);
    const text = whole.replace(lineEnd === '\n' ? /\r\n/g : /\r\n?/g, '\n');
    const lines = checked(text);
    firstLine += countLines(text);
    if (firstLine > skip + 1) yield fromLine(lines, skip + 1);
  }
  if (rest && firstLine > skip) yield checked(`${rest.replace(/\r$/, '')}\n`);
}

export function countLines(text: string): number {
  let count = 0;
  for (let at = text.indexOf('\n'); at >= 0; at = text.indexOf('\n', at + 1)) count++;
  return count;
}

/** Drops the lines before the given one. */
export function fromLine({ text, firstLine }: Lines, line: number): Lines {
  let start = 0;
  for (; firstLine < line; firstLine++) start = text.indexOf('\n', start) + 1;
  return { text: text.slice(start), firstLine };
}

export function recordTooLong(file: string, line: number): Error {
  return invalid(
    'RECORD_TOO_LONG',
    `${file}, line ${line}: the record has more than ${LONGEST_RECORD} characters.`,
    'Look there for a quote that is never closed.',
  );
}

async function* decode(source: TextSource, line: () => number): AsyncGenerator<string> {
  const { file, encoding = 'utf-8' } = source;
  const advice =
    'Name the encoding with the option encoding (--encoding), such as windows-1252 or utf-16le.';
  try {
    const decoder = new TextDecoder(encoding, { fatal: true });
    let first = true;
    for await (const bytes of await bytesOf(file)) {
      for (let start = 0; start < bytes.length; start += BLOCK_BYTES) {
        const text = decoder.decode(bytes.subarray(start, start + BLOCK_BYTES), { stream: true });
        // UTF-16 without a mark passes for UTF-8 with a NUL beside every letter.
        if (first && /^[^]?\0/.test(text))
          throw invalid('WRONG_ENCODING', 'It has NUL characters.');
        first = false;
        yield text;
      }
    }
    yield decoder.decode();
  } catch (error) {
    if (errorCode(error) === 'ERR_ENCODING_NOT_SUPPORTED') {
      throw invalid('WRONG_ENCODING', `"${encoding}" is not a known encoding.`, advice);
    }
    if (/^(WRONG_ENCODING|ERR_ENCODING_INVALID_ENCODED_DATA)$/.test(errorCode(error) ?? '')) {
      const message = `${file} is not ${encoding} text, at or after line ${line()}.`;
      throw invalid('WRONG_ENCODING', message, advice);
    }
    throw invalid('FILE_UNREADABLE', `Cannot read ${file}: ${describeError(error)}.`);
  }
}

export function isGzip(file: string): boolean {
  return /\.gz$/i.test(file);
}

async function bytesOf(file: string): Promise<AsyncIterable<Buffer>> {
  const read = (): Readable => createReadStream(file, { highWaterMark: READ_BYTES });
  if (!isGzip(file)) return read();
  const { createGunzip } = await import('node:zlib');
  // An error of either stream reaches whoever iterates the last.
  return pipeline(read(), createGunzip({ chunkSize: READ_BYTES }), () => undefined);
}
