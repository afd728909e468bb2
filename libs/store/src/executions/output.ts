import type { ExecutionState } from '@millrace/contracts';
import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';
import { ExecutionSignal } from './execution.js';

export interface OutputPosition {
  attempt: number;
  /** In all that the attempt wrote, counting bytes that the cap dropped. */
  offset: number;
}

export interface StoredOutput extends OutputPosition {
  executionId: number;
  bytes: Buffer;
}

// One statement for each chunk, because pg sends a Buffer as binary only outside an array.
const append = prepared(`
  WITH added AS (
    INSERT INTO millrace.output_chunk SELECT id, $2, $3, $4 FROM millrace.execution WHERE id = $1
    ON CONFLICT DO NOTHING
  ), dropped AS (
    DELETE FROM millrace.output_chunk
    WHERE execution_id = $1 AND attempt = $2 AND start_offset >= $5::bigint / 2
      AND start_offset < $3::bigint + length($4::bytea) - $5::bigint / 2
      AND start_offset + length(bytes) <= $3::bigint + length($4::bytea) - $5::bigint / 2
  )
  SELECT ${signalSql(ExecutionSignal.output, '$1::bigint')}`);

/** Adds output, and drops the chunks that now lie between the first and last half of `limit` bytes. */
export async function appendOutput(
  tx: Queryable,
  chunk: StoredOutput,
  limit: number,
): Promise<void> {
  await append(tx, chunk.executionId, chunk.attempt, chunk.offset, chunk.bytes, limit);
}

const end = prepared<{ offset: number }>(`
  SELECT start_offset + length(bytes) AS offset FROM millrace.output_chunk
  WHERE execution_id = $1 AND attempt = $2 ORDER BY start_offset DESC LIMIT 1`);

export async function storedOutputEnd(
  db: Queryable,
  executionId: number,
  attempt: number,
): Promise<number> {
  return (await end(db, executionId, attempt))[0]?.offset ?? 0;
}

// The state comes from the same snapshot, so a final one means that no chunk is still to come.
const read = prepared<
  { state: ExecutionState } & ((OutputPosition & { bytes: Buffer }) | { bytes: null })
>(`
  SELECT e.state, c.* FROM millrace.execution e LEFT JOIN LATERAL (
    SELECT attempt, start_offset AS offset, bytes FROM (
      SELECT *, sum(length(bytes)) OVER (ORDER BY attempt, start_offset) - length(bytes) AS before
      FROM (SELECT * FROM millrace.output_chunk
            WHERE execution_id = e.id AND (attempt, start_offset) >= ($2, $3) AND attempt <= $4
            ORDER BY attempt, start_offset LIMIT 1000) next) sized
    WHERE before < 1048576) c ON true
  WHERE e.id = $1 ORDER BY c.attempt, c.offset`);

/** About a megabyte of the output that follows a position; undefined if there is no such execution. */
export async function readOutput(
  db: Queryable,
  executionId: number,
  from: OutputPosition,
  lastAttempt = 2 ** 31 - 1,
): Promise<{ state: ExecutionState; chunks: (OutputPosition & { bytes: Buffer })[] } | undefined> {
  const rows = await read(db, executionId, from.attempt, from.offset, lastAttempt);
  return rows[0] && { state: rows[0].state, chunks: rows.filter((row) => row.bytes !== null) };
}
