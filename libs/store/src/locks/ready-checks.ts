import { connectionStringOf } from '@millrace/contracts';
import pg from 'pg';
import { prepared, type Queryable } from '../queries.js';

// Putting it off is the claim: if its launcher dies, the check simply comes due again.
const claim = prepared<{ executionId: number; tries: number }>(`
  UPDATE millrace.ready_check SET due_at = now() + $3 * interval '1 ms', tries = tries + 1
  WHERE execution_id = ANY(ARRAY(
    SELECT execution_id FROM millrace.ready_check WHERE due_at <= now() AND launcher_labels <@ $1
    ORDER BY due_at LIMIT $2 FOR UPDATE SKIP LOCKED))
  RETURNING execution_id AS "executionId", tries`);

/** Takes due checks for a launcher with these labels. Nobody else gets them for `holdMs`. */
export function claimReadyChecks(
  db: Queryable,
  { labels, count, holdMs }: { labels: string[]; count: number; holdMs: number },
): Promise<{ executionId: number; tries: number }[]> {
  return claim(db, labels, count, holdMs);
}

const next = prepared<{ ms: number }>(`
  SELECT ceil(extract(epoch FROM due_at - now()) * 1000)::bigint AS ms FROM millrace.ready_check
  WHERE launcher_labels <@ $1 ORDER BY due_at LIMIT 1`);

export async function msUntilNextCheck(db: Queryable, labels: string[]): Promise<number | null> {
  return (await next(db, labels))[0]?.ms ?? null;
}

const postpone = prepared(`
  UPDATE millrace.ready_check SET due_at = now() + $2 * interval '1 ms', finding = $3
  WHERE execution_id = $1`);

export async function postponeReadyCheck(
  db: Queryable,
  executionId: number,
  waitMs: number,
  finding: string,
): Promise<void> {
  await postpone(db, executionId, waitMs, finding.replaceAll('\0', '\ufffd'));
}

const pass = prepared(`
  WITH passed AS (DELETE FROM millrace.ready_check WHERE execution_id = $1 RETURNING execution_id)
  UPDATE millrace.execution e SET held_back = millrace.request_locks(e)
  WHERE id = (SELECT execution_id FROM passed)`);

/** Lets the execution go on to ask for its locks. Call `lockExecutions` first. */
export async function passReadyCheck(tx: Queryable, executionId: number): Promise<void> {
  await pass(tx, executionId);
}

/** Whether a user's query, run read-only in the user's database, gives a row. */
export async function givesRow(
  url: string,
  { text, values }: { text: string; values: string[] },
  timeoutMs: number,
): Promise<boolean> {
  const client = new pg.Client({
    connectionString: connectionStringOf(url),
    connectionTimeoutMillis: timeoutMs / 3,
    query_timeout: timeoutMs,
  });
  // A connection that breaks also fails the query.
  client.on('error', () => undefined);
  try {
    await client.connect();
    await client.query(`BEGIN READ ONLY; SET LOCAL statement_timeout = ${timeoutMs}`);
    // A cursor takes nothing but one query, and computes no more of it than is fetched.
    await client.query({ name: 'check', text: `DECLARE found CURSOR FOR ${text}`, values });
    return (await client.query('MOVE 1 IN found')).rowCount === 1;
  } finally {
    await client.end();
  }
}
