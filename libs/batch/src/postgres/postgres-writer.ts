import { MillraceError } from '@millrace/contracts';
import pg from 'pg';
import { invalid } from '../errors.js';
import type { OpenWriter, Writer } from '../steps/items.js';
import { withConnection } from './connect.js';
import { copyData } from './copy.js';
import { columnNames, findColumn, getTable, type Table, type TableColumn } from './tables.js';
import { TargetCheckpoint } from './target-checkpoint.js';

export interface PostgresWriterOptions {
  url: string;
  /** `table` or `schema.table`. */
  table: string;
  /** The members to write: all unless set. `orderId` goes to the column `order_id`. */
  columns?: readonly string[];
  /** The columns of a unique index. A row that is already there is updated; the last item wins. */
  upsertOn?: readonly string[];
  /** `millrace_checkpoint` in the table's schema unless set. It is created if it is missing. */
  checkpointTable?: string;
}

const STAGE = 'pg_temp.millrace_stage';

/** Writes rows by COPY, exactly once: each chunk commits together with its checkpoint. */
export function postgresWriter(options: PostgresWriterOptions): Writer<object> {
  return {
    open: ({ step, lineage }) =>
      withConnection(options.url, async (client): Promise<OpenWriter<object>> => {
        const table = await getTable(client, options.table);
        const checkpointTable = options.checkpointTable ?? `${table.schemaSql}.millrace_checkpoint`;
        const target = await TargetCheckpoint.claim(
          client,
          checkpointTable,
          lineage,
          step.executionId,
        );
        const key = options.upsertOn?.map((name) =>
          pg.escapeIdentifier(columnFor(table, name).name),
        );
        if (key) await createStage(client, table);
        const planFor = lastPlan(table, key);
        return {
          checkpoint: target.found,
          queues: true,
          stage(items) {
            const plan = items.length > 0 ? planFor(options.columns ?? keysOf(items)) : undefined;
            const data = plan && copyData(items, plan.columns);
            return (checkpoint, queued = false) =>
              target
                .commit(checkpoint(), queued, plan?.statements ?? [], data)
                .catch((error: Error) => Promise.reject(explain(error, table)));
          },
          blamesItems,
          async close(completed) {
            await (completed ? target.remove() : Promise.resolve()).finally(() => client.end());
          },
        };
      }),
  };
}

function blamesItems(error: unknown): boolean {
  // An error that is not ours came from turning an item into text.
  if (!(error instanceof MillraceError)) return true;
  // Data exceptions, broken constraints, rows too large, and errors that triggers raise.
  return /^(22|23|54000|P0)/.test(error.code);
}

/** The members that any of the items has. */
function keysOf(items: object[]): string[] {
  const keys: string[] = [];
  for (const item of items) {
    let place = 0;
    for (const key in item) if (key !== keys[place++] && !keys.includes(key)) keys.push(key);
  }
  return keys;
}

function columnFor(table: Table, key: string): TableColumn {
  const column = findColumn(table, key);
  if (column) return column;
  const message = `Table ${table.sql} has no column for "${key}". It has: ${columnNames(table)}.`;
  throw invalid(
    'UNKNOWN_COLUMN',
    message,
    "Name the members to write with the writer's option columns.",
  );
}

interface Plan {
  keys: string;
  columns: (TableColumn & { key: string })[];
  statements: string[];
}

/** Chunks nearly always have the members of the one before, so its plan is kept. */
function lastPlan(table: Table, upsertKey?: string[]): (keys: readonly string[]) => Plan {
  let plan: Plan | undefined;
  return (keys) => {
    if (plan?.keys === keys.join('\0')) return plan;
    const columns = keys.map((key) => ({ ...columnFor(table, key), key }));
    const names = columns.map(({ name }) => pg.escapeIdentifier(name));
    const statements = upsertKey
      ? [`COPY ${STAGE} (${names.join()}) FROM STDIN`, upsertSql(table, names, upsertKey)]
      : [`COPY ${table.sql} (${names.join()}) FROM STDIN`];
    return (plan = { keys: keys.join('\0'), columns, statements });
  };
}

async function createStage(client: pg.Client, table: Table): Promise<void> {
  await client.query(`
    CREATE TEMP TABLE ${STAGE} ON COMMIT DELETE ROWS AS TABLE ${table.sql} WITH NO DATA;
    ALTER TABLE ${STAGE} ADD millrace_place bigint GENERATED ALWAYS AS IDENTITY`);
}

function upsertSql(table: Table, columns: string[], key: string[]): string {
  const changes = columns.filter((name) => !key.includes(name)).map((n) => `${n} = excluded.${n}`);
  // One statement may not change a row twice. Keys with a null are all different, as in an index.
  const identity = `${key.join()}, CASE WHEN num_nulls(${key.join()}) > 0 THEN millrace_place END`;
  return `INSERT INTO ${table.sql} (${columns.join()}) OVERRIDING SYSTEM VALUE
    SELECT DISTINCT ON (${identity}) ${columns.join()} FROM ${STAGE}
    ORDER BY ${identity}, millrace_place DESC
    ON CONFLICT (${key.join()}) DO ${changes.length > 0 ? `UPDATE SET ${changes.join()}` : 'NOTHING'}`;
}

/** The code stays PostgreSQL's own, so that a skip or retry policy can choose by it. */
function explain(error: Error, table: Table): Error {
  if (error instanceof MillraceError) return error;
  const { code = 'DATABASE_UNREACHABLE', message, detail, where } = error as pg.DatabaseError;
  // COPY counts lines from the start of the chunk, which would pass for a line of the file.
  const column = /, (column .*)/.exec(where ?? '')?.[1];
  return new MillraceError(code, {
    kind: 'unprocessable',
    message:
      `Cannot write to ${table.sql}: ${message}${column ? ` (${column})` : ''}. ${detail ?? ''}`.trim(),
    cause: error,
  });
}
