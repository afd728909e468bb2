import pg from 'pg';
import { FieldBuffer } from '../field-buffer.js';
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
    const text = statements.join(';\n');
    let completed = 0;
    const ignore = (): void => undefined;
    // A pipelined client takes only its own kind of query.
    const script = Object.assign(new pg.Query(text), {
      submit(connection: pg.Connection) {
        connection.stream.cork();
        connection.query(text);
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
    client.query(script);
  });
}

const ESCAPES: Record<string, string> = { '\\': '\\\\', '\t': '\\t', '\n': '\\n', '\r': '\\r' };

const buffer = new FieldBuffer(Object.keys(ESCAPES).join(''), (text) =>
  text.replace(/[\\\t\n\r]/g, (found) => ESCAPES[found] as string),
);

/** Items in COPY's text format, with the member `key` of each for each column. */
export function copyData(items: object[], columns: (TableColumn & { key: string })[]): Buffer {
  const last = columns.at(-1);
  return buffer.collect(() => {
    for (const item of items) {
      for (const column of columns) {
        const value = (item as Record<string, unknown>)[column.key];
        if (value == null) buffer.raw('\\N');
        else if (column.isArray && Array.isArray(value)) buffer.field(arrayLiteral(value));
        else buffer.field(valueAsText(value));
        buffer.raw(column === last ? '\n' : '\t');
      }
    }
  });
}

function arrayLiteral(value: unknown): string {
  if (value == null) return 'NULL';
  if (Array.isArray(value)) return `{${value.map(arrayLiteral).join()}}`;
  return `"${valueAsText(value).replace(/["\\]/g, '\\$&')}"`;
}
