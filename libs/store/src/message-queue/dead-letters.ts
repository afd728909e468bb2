import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';
import type { GroupName } from './groups.js';
import { type Content, contentOf, type ContentRow, SIGNAL } from './messages.js';

const OF_GROUP = `group_id IN (
  SELECT id FROM millrace.queue_groups WHERE destination = $1 AND name = $2)`;

const move = prepared(`
  WITH failed AS (DELETE FROM millrace.queue_messages WHERE group_id = $1 AND id = $2 RETURNING *)
  INSERT INTO millrace.queue_dead_letters (group_id, id, key, headers, body, reason)
  SELECT group_id, id, key, headers, body, $3 FROM failed`);

export async function deadLetter(
  db: Queryable,
  groupId: number,
  id: number,
  reason: string,
): Promise<void> {
  // As JSON, because a reason may quote a body, NUL characters and all.
  await move(db, groupId, id, JSON.stringify(reason));
}

const select = prepared<ContentRow & { reason: string }>(`
  SELECT key, headers, body, reason FROM millrace.queue_dead_letters
  WHERE ${OF_GROUP} ORDER BY id LIMIT $3`);

export async function listDeadLetters(
  db: Queryable,
  { destination, group }: GroupName,
  limit: number,
): Promise<(Content & { reason: string })[]> {
  const rows = await select(db, destination, group, limit);
  return rows.map((row) => ({ ...contentOf(row), reason: JSON.parse(row.reason) as string }));
}

function counting(sql: string): (db: Queryable, name: GroupName) => Promise<number> {
  const statement = prepared<{ count: number }>(sql);
  return async (db, name) =>
    (await statement(db, name.destination, name.group)).reduce((sum, { count }) => sum + count, 0);
}

export const countDeadLetters = counting(
  `SELECT count(*) FROM millrace.queue_dead_letters WHERE ${OF_GROUP}`,
);

export const replayDeadLetters = counting(`
  WITH taken AS (DELETE FROM millrace.queue_dead_letters WHERE ${OF_GROUP} RETURNING *),
  queued AS (
    INSERT INTO millrace.queue_messages (group_id, key, headers, body)
    SELECT group_id, key, headers, body FROM taken ORDER BY id
  )
  SELECT count(*), ${signalSql(SIGNAL, 'group_id')} FROM taken GROUP BY group_id`);

export const purgeDeadLetters = counting(`
  WITH purged AS (DELETE FROM millrace.queue_dead_letters WHERE ${OF_GROUP} RETURNING id)
  SELECT count(*) FROM purged`);
