import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';
import { SIGNAL } from './messages.js';

const LOCK_SPACE = `hashtext('millrace queue member')`;

const insert = prepared<{ id: number }>(`
  WITH added AS (INSERT INTO millrace.queue_members DEFAULT VALUES RETURNING id)
  SELECT id, pg_advisory_lock(${LOCK_SPACE}, id) FROM added`);

/** Makes a session a member. What it claims is its own until the session ends. */
export async function join(session: Queryable): Promise<number> {
  // Nothing that a member writes needs a flush: a crash that undoes it only causes a redelivery.
  await session.query('SET synchronous_commit = off');
  const [member] = await insert(session);
  return (member as { id: number }).id;
}

// A lock that can be taken has lost its session. The foreign keys do the rest.
const removeDead = prepared(`
  WITH expired AS (
    DELETE FROM millrace.queue_messages WHERE (group_id, id) IN (
      SELECT group_id, id FROM millrace.queue_messages
      WHERE expires_at < now() AND holder IS NULL FOR UPDATE SKIP LOCKED)
  ), dead AS (
    DELETE FROM millrace.queue_members
    WHERE id <> $1 AND pg_try_advisory_xact_lock(${LOCK_SPACE}, id) RETURNING id
  )
  SELECT ${signalSql(SIGNAL)} FROM dead`);

/** Frees what dead members held, removes their listeners, and drops expired messages. */
export async function sweep(session: Queryable, member: number): Promise<void> {
  await removeDead(session, member);
}
