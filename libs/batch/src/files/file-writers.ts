import { resolve } from 'node:path';
import { errorCode } from '@millrace/contracts';
import { invalid } from '../errors.js';
import type { Writer } from '../steps/items.js';
import { valueAsText } from '../values.js';
import { checkedDelimiter } from './csv-header.js';
import { csvField } from './csv-syntax.js';
import { PartFile, type PartPosition } from './part-file.js';
import { isGzip } from './text.js';

interface TextFormat<Item> {
  /** The text of some items. */
  encode(items: Item[]): string;
  /** What goes before the first item, known once that has been encoded. */
  heading?(): string;
  /** JSON that a restart needs to go on in the same form. */
  state?(): unknown;
}

interface Position extends PartPosition {
  format: unknown;
}

function fileWriter<Item>(
  file: string,
  format: (state: unknown) => TextFormat<Item>,
): Writer<Item> {
  return {
    async open({ step, lineage, position }) {
      const resumed = position as Position | undefined;
      const { encode, heading, state } = format(resumed?.bytes ? resumed.format : undefined);
      // A gzip file may be a series of members, so each chunk is complete in itself.
      const gzip = isGzip(file) ? (await import('node:zlib')).gzipSync : undefined;
      const bytesOf = (text: string): Buffer => gzip?.(text) ?? Buffer.from(text);
      const part = await PartFile.open(resolve(file), lineage, step.executionId, resumed);
      const append = (data: Buffer): Promise<void> =>
        part.append(
          part.position.bytes > 0 ? data : Buffer.concat([bytesOf(heading?.() ?? ''), data]),
        );
      return {
        stage(items) {
          const data = bytesOf(encode(items));
          return async () => (items.length > 0 ? append(data) : undefined);
        },
        position: (): Position => ({ ...part.position, format: state?.() }),
        blamesItems: (error) => !/^E[A-Z]+$/.test(errorCode(error) ?? ''),
        begin: () => part.removePredecessors(),
        async finish() {
          await append(Buffer.alloc(0));
          await part.publish();
        },
        close: () => part.close(),
      };
    },
  };
}

/** Writes one JSON value a line, exactly once. The file appears when the step completes. */
export function jsonLinesWriter<Item>({ file }: { file: string }): Writer<Item> {
  return fileWriter(file, () => ({
    encode: (items) => items.reduce((text, item) => `${text}${JSON.stringify(item)}\n`, ''),
  }));
}

export interface CsvWriterOptions<Item> {
  file: string;
  /** The members to write, in order. Those of the first item unless set. */
  columns?: readonly (keyof Item & string)[];
  delimiter?: string;
  header?: boolean;
}

/** Writes CSV in UTF-8, exactly once. The file appears when the step completes. */
export function csvWriter<Item extends object>(options: CsvWriterOptions<Item>): Writer<Item> {
  const delimiter = checkedDelimiter(options.delimiter ?? ',');
  const field = csvField(delimiter);
  return fileWriter<Item>(options.file, (state) => {
    let columns = options.columns ?? (state as CsvWriterOptions<Item>['columns']);
    const lineOf = (item: Item): string => {
      columns ??= Object.keys(item) as (keyof Item & string)[];
      if (!options.columns) requireOnly(columns, item);
      let line: string | undefined;
      for (const column of columns) {
        const value = item[column];
        const text = value == null ? '' : field(valueAsText(value));
        line = line === undefined ? text : line + delimiter + text;
      }
      // Readers pass over an empty line.
      return `${line || '""'}\n`;
    };
    return {
      encode: (items) => items.reduce((text, item) => text + lineOf(item), ''),
      heading: () =>
        columns && options.header !== false ? `${columns.map(field).join(delimiter)}\n` : '',
      state: () => columns,
    };
  });
}

function requireOnly(columns: readonly string[], item: object): void {
  let place = 0;
  for (const key in item) {
    if (key === columns[place++] || columns.includes(key)) continue;
    throw invalid(
      'UNKNOWN_COLUMN',
      `An item has the member "${key}", which the first item, and so the CSV header, does not.`,
      "Name all members to write with the writer's option columns.",
    );
  }
}
