import { createReadStream } from 'node:fs';
import { LARGEST_BODY } from '@millrace/broker';
import { errorCode, MillraceError } from '@millrace/contracts';
import type { Options } from './options.js';

export interface LineFormat {
  charset: string;
  keepBlank: boolean;
  /** Whether a marker goes before the first line and after the last, and in which form. */
  markers: 'json' | 'text' | null;
}

export function lineFormat(options: Options, markersOption: string): LineFormat {
  const charset = options.has('charset')
    ? options.parsed(
        'charset',
        'an encoding such as UTF-8',
        (text) => new TextDecoder(text).encoding,
      )
    : 'utf-8';
  const marked = options.has(markersOption) && options.flag(markersOption);
  const keepBlank = options.flag('keep-blank-lines');
  return {
    charset,
    keepBlank,
    markers: marked ? (options.flag('markers-json') ? 'json' : 'text') : null,
  };
}

/** A file's lines, some at a time. A file that cannot be read to its end yields none. */
export async function* readLines(
  path: string,
  { charset, keepBlank, markers }: LineFormat,
): AsyncGenerator<string[]> {
  const marker = (mark: string, lineCount: number): string[] => [
    markers === 'json'
      ? JSON.stringify({ filePath: path, mark, lineCount })
      : `FileMarker [filePath=${path}, mark=${mark}${mark === 'END' ? `, lineCount=${lineCount}` : ''}]`,
  ];
  const kept = (lines: string[]): string[] =>
    keepBlank ? lines : lines.filter((line) => line.trim());
  let count = 0;
  for await (const lines of decodeLines(path, charset)) count += kept(lines).length;
  if (markers) yield marker('START', 0);
  for await (const lines of decodeLines(path, charset)) yield kept(lines);
  if (markers) yield marker('END', count);
}

async function* decodeLines(path: string, charset: string): AsyncGenerator<string[]> {
  const decoder = new TextDecoder(charset, { fatal: true });
  let [partial, afterReturn] = ['', false];
  try {
    for await (const chunk of createReadStream(path, { highWaterMark: 16 * 1024 })) {
      const text = decoder.decode(chunk as Buffer, { stream: true });
      if (text.includes('\0')) throw unreadable(`It is not ${charset} text.`);
      const lines = text.slice(afterReturn && text.startsWith('\n') ? 1 : 0).split(/\r\n|\r|\n/);
      afterReturn = text.endsWith('\r');
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? '';
      if (partial.length > LARGEST_BODY)
        throw unreadable(`A line is longer than ${LARGEST_BODY} bytes.`);
      if (lines.length > 0) yield lines;
    }
    partial += decoder.decode();
  } catch (error) {
    const isMisread = errorCode(error) === 'ERR_ENCODING_INVALID_ENCODED_DATA';
    throw isMisread ? unreadable(`It is not ${charset} text.`) : error;
  }
  if (partial) yield [partial];
}

function unreadable(message: string): MillraceError {
  const remedy = 'Name its encoding with --charset, or pass on its path with --mode=ref.';
  return new MillraceError('UNREADABLE_FILE', { kind: 'unprocessable', message, remedy });
}
