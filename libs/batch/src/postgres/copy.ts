import type pg from 'pg';
import { valueAsText } from '../values.js';
import type { TableColumn } from './tables.js';

interface CopyConnection extends pg.Connection {
  sendCopyFromChunk(data: Buffer): void;
  endCopyFrom(): void;
}

export class ScriptError extends Error {
  constructor(
    /** The place of the statement that failed. */
    readonly statement: number,
    override readonly cause: Error,
  ) {
    super(cause.message);
  }
}

/**
 * Runs statements, of which one may be a COPY of `data`, as one transaction. Everything is sent at
 * once, so the server needs nothing more from this process, which can go on to the next chunk. A
 * COPY stream would have to wait for the server's go-ahead. If the COPY never starts, the protocol
 * has the server drop its data.
 */
export function runScript(client: pg.Client, statements: string[], data?: Buffer): Promise<void> {
  return new Promise((resolve, reject) => {
    let completed = 0;
    const ignore = (): void => undefined;
    client.query({
      submit(connection: pg.Connection) {
        connection.stream.cork();
        connection.query(statements.join(';\n'));
        if (data) {
          (connection as CopyConnection).sendCopyFromChunk(data);
          (connection as CopyConnection).endCopyFrom();
        }
        connection.stream.uncork();
      },
      handleRowDescription: ignore,
      handleDataRow: ignore,
      handleCopyInResponse: ignore,
      handleCommandComplete: () => completed++,
      handleReadyForQuery: () => resolve(),
      handleError: (error: Error) => reject(new ScriptError(completed, error)),
    });
  });
}

const SPECIAL = /[\\\t\n\r]/;
const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

/** Items in COPY's text format, with the member `key` of each for each column. */
export function copyData(items: object[], columns: (TableColumn & { key: string })[]): Buffer {
  let text = '';
  for (const item of items) {
    let separator = '';
    for (const { key, isArray } of columns) {
      text += separator + copyField((item as Record<string, unknown>)[key], isArray);
      separator = '\t';
    }
    text += '\n';
  }
  return Buffer.from(text);
}

function copyField(value: unknown, isArray: boolean): string {
  if (value == null) return '\\N';
  if (typeof value === 'number') return `${value}`;
  const text = isArray && Array.isArray(value) ? arrayLiteral(value) : valueAsText(value);
  return SPECIAL.test(text)
    ? text.replace(/[\\\t\n\r]/g, (found) => ESCAPES[found] as string)
    : text;
}

function arrayLiteral(value: unknown): string {
  if (value == null) return 'NULL';
  if (Array.isArray(value)) return `{${value.map(arrayLiteral).join()}}`;
  return `"${valueAsText(value).replace(/["\\]/g, '\\$&')}"`;
}
