import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';

export const OUTBOX_SIGNAL = 'outbox';
/** The signal's subject when somebody is likely to be waiting for the message. */
export const URGENT = 'urgent';

export interface OutboxMessage {
  destination: string;
  /** Messages with one key are published in order. */
  key: string | null;
  body: string;
  headers?: Record<string, string> | null;
}

export interface OutboxRow extends OutboxMessage {
  id: number;
  /** A launch can rename its events' destination, so that does not tell. */
  isTaskEvent: boolean;
}

const insert = prepared(`
  WITH added AS (
    INSERT INTO millrace.outbox (destination, key, body, headers)
    SELECT * FROM json_to_recordset($1) AS m(destination text, key text, body text, headers json)
  )
  SELECT ${signalSql(OUTBOX_SIGNAL, `'${URGENT}'`)}`);

/** Queues messages for the broker. They leave only if the caller's transaction commits. */
export async function addToOutbox(db: Queryable, messages: OutboxMessage[]): Promise<void> {
  await insert(db, JSON.stringify(messages));
}

const tryLock = prepared<{ held: boolean }>(
  `SELECT pg_try_advisory_lock(hashtext('millrace outbox')) AS held`,
);

/** Makes this session the one relay, until it ends. */
export async function tryOwnOutbox(session: Queryable): Promise<boolean> {
  const [lock] = await tryLock(session);
  return lock?.held === true;
}

// Always from the lowest id: remembering a highest one would skip rows that commit late.
const removeAndRead = prepared<OutboxRow>(`
  WITH removed AS (DELETE FROM millrace.outbox WHERE id = ANY($1::bigint[]))
  SELECT id, destination, key, body, headers, is_task_event AS "isTaskEvent" FROM millrace.outbox
  WHERE id <> ALL($1::bigint[]) AND destination <> ALL($3::text[]) ORDER BY id LIMIT $2`);

/** Removes the messages that the broker has confirmed, and returns the oldest of the rest. */
export function advanceOutbox(
  session: Queryable,
  confirmedIds: number[],
  limit: number,
  skippedDestinations: string[] = [],
): Promise<OutboxRow[]> {
  return removeAndRead(session, confirmedIds, limit, skippedDestinations);
}
