import { prepared, type Queryable, storableJson } from '../queries.js';

/** About this many of the latest characters are kept for each instance. */
export const STREAM_LOG_LENGTH = 1_000_000;

export interface ShippedOutput {
  attempt: number;
  offset: number;
}

interface LogOwner {
  label: string;
  index: number;
}

const OWNER = 'stream = $1 AND label = $2 AND index = $3';

const append = prepared(`
  WITH chunk AS (
    SELECT text, length(text) + coalesce((SELECT max(ends_at) FROM millrace.stream_log WHERE ${OWNER}), 0) AS ends_at
    FROM (SELECT $4::json #>> '{}' AS text) given
  ),
  trimmed AS (
    DELETE FROM millrace.stream_log
    WHERE ${OWNER} AND ends_at <= (SELECT ends_at FROM chunk) - ${STREAM_LOG_LENGTH}
  ),
  noted AS (UPDATE millrace.stream_instance SET shipped = $6 WHERE id = $5 AND $6::json IS NOT NULL)
  INSERT INTO millrace.stream_log
  SELECT name, $2, $3, ends_at, text FROM chunk, millrace.stream WHERE name = $1 FOR KEY SHARE OF stream`);

/** The text must not be empty. That of a stream which has been destroyed is dropped. */
export async function appendStreamLog(
  db: Queryable,
  { id, stream, label, index }: LogOwner & { id: number; stream: string },
  text: string,
  shipped: ShippedOutput | null,
): Promise<void> {
  await append(db, stream, label, index, storableJson(text), id, shipped);
}

const select = prepared<LogOwner & { text: string }>(`
  SELECT label, index, string_agg(text, '' ORDER BY ends_at) AS text FROM millrace.stream_log
  WHERE stream = $1 AND ($2::text IS NULL OR label = $2) GROUP BY label, index ORDER BY label, index`);

export function readStreamLogs(
  db: Queryable,
  stream: string,
  label?: string,
): Promise<(LogOwner & { text: string })[]> {
  return select(db, stream, label ?? null);
}
