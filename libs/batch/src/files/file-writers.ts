import { stringifyExactJson } from '@millrace/contracts';
import { resolve } from 'node:path';
import { errorCode } from '@millrace/contracts';
import { invalid } from '../errors.js';
import { FieldBuffer } from '../field-buffer.js';
import type { Writer } from '../steps/items.js';
import { valueAsText } from '../values.js';
import { checkedDelimiter } from './csv-header.js';
import { csvField } from './csv-syntax.js';
import { PartFile, type PartPosition } from './part-file.js';
import { isGzip } from './text.js';

interface TextFormat<Item> {
  encode(items: Item[]): Buffer;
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
      const packed = (data: Buffer): Buffer => gzip?.(data) ?? data;
      const part = await PartFile.open(resolve(file), lineage, step.executionId, resumed);
      const append = (data: Buffer): Promise<void> =>
        part.append(
          part.position.bytes > 0
            ? data
            : Buffer.concat([packed(Buffer.from(heading?.() ?? '')), data]),
        );
      return {
        stage(items) {
          const data = packed(encode(items));
          return async () => (items.length > 0 ? append(data) : undefined);
        },
        position: (): Position => ({ ...part.position, format: state?.() }),
        rewinds: true,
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
export function jsonLinesWriter({ file }: { file: string }): Writer<unknown> {
  return fileWriter(file, () => ({
    encode: (items) => Buffer.from(items.map((item) => `${stringifyExactJson(item)}\n`).join('')),
  }));
}

export interface CsvWriterOptions {
  file: string;
  /** The members to write, in order. Those of the first item unless set. */
  columns?: readonly string[];
  delimiter?: string;
  header?: boolean;
}

/** Writes CSV in UTF-8, exactly once. The file appears when the step completes. */
export function csvWriter(options: CsvWriterOptions): Writer<object> {
  const delimiter = checkedDelimiter(options.delimiter ?? ',');
  const field = csvField(delimiter);
  return fileWriter<object>(options.file, (state) => {
    let columns = options.columns ?? (state as CsvWriterOptions['columns']);
    const buffer = new FieldBuffer(`"\r\n${delimiter}`, field);
    const addLine = (item: object): void => {
      columns ??= Object.keys(item);
      if (!options.columns) requireOnly(columns, item);
      let left = columns.length;
      for (const column of columns) {
        const text = valueAsText((item as Record<string, unknown>)[column] ?? '');
        // Readers pass over an empty line.
        if (text === '' && columns.length === 1) buffer.raw('""');
        else buffer.field(text);
        buffer.raw(--left > 0 ? delimiter : '\n');
      }
    };
    return {
      encode: (items) => buffer.collect(() => items.forEach(addLine)),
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
