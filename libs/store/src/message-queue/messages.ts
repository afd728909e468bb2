import { anyLength, prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';

/** Its subject is the id of a group that has messages to claim, or empty for every group. */
export const SIGNAL = 'queue';

export interface Content {
  key: string | null;
  headers: Record<string, string>;
  body: Buffer;
}

export interface ContentRow {
  key: string | null;
  headers: string;
  body: Buffer;
}

export function contentOf({ key, headers, body }: ContentRow): Content {
  return {
    key: key === null ? null : (JSON.parse(key) as string),
    headers: JSON.parse(headers) as Content['headers'],
    body,
  };
}

// The bodies travel as one binary value, which spares both sides an encoding. The row lock keeps a
// group that is being removed from failing the whole statement.
const insert = prepared(`
  WITH added AS (
    INSERT INTO millrace.queue_messages (group_id, expires_at, key, headers, body)
    SELECT g.id, now() + m.ttl * interval '1 ms', m.key, m.headers,
           substring($2::bytea FROM m.start FOR m.length)
    FROM ROWS FROM (json_to_recordset($1)
           AS (destination text, ttl float8, key text, headers text, start int, length int, partition int))
         WITH ORDINALITY AS m
    JOIN (SELECT id, destination, name, partition FROM millrace.queue_groups
          WHERE destination = ANY(${anyLength('$3::text[]')}) FOR KEY SHARE) g USING (destination)
    WHERE CASE WHEN m.partition IS NULL OR g.partition >= 0 THEN g.partition = coalesce(m.partition, -1)
      -- The queue from before a group had partitions would go on filling.
      ELSE NOT EXISTS (SELECT FROM millrace.queue_groups
                       WHERE destination = g.destination AND name = g.name AND partition = 0) END
    ORDER BY m.ordinality
    RETURNING group_id
  )
  SELECT ${signalSql(SIGNAL, 'group_id')} FROM added GROUP BY group_id`);

/** Gives each group of a message's destination a copy. With no group, nothing is written. */
export async function publish(
  db: Queryable,
  messages: (Content & { destination: string; ttlMs?: number; partition?: { index: number } })[],
): Promise<void> {
  let end = 1;
  const rows = messages.map(({ destination, ttlMs, partition, key, headers, body }) => {
    const start = end;
    end += body.length;
    return {
      destination,
      ttl: ttlMs,
      partition: partition?.index,
      key: key === null ? null : JSON.stringify(key),
      headers: JSON.stringify(headers),
      start,
      length: body.length,
    };
  });
  await insert(db, JSON.stringify(rows), Buffer.concat(messages.map(({ body }) => body)), [
    ...new Set(messages.map(({ destination }) => destination)),
  ]);
}

export interface Seat {
  groupId: number;
  member: number;
}

const removeAndClaim = prepared<ContentRow & { id: number }>(
  'SELECT id, key, headers, body FROM millrace.advance_queue($1, $2, $3, $4) ORDER BY id',
);

/** Removes handled messages, and claims the oldest of those whose key no other member holds. */
export async function advance(
  session: Queryable,
  { groupId, member }: Seat,
  handledIds: number[],
  wanted: number,
): Promise<(Content & { id: number })[]> {
  const rows = await removeAndClaim(session, groupId, member, handledIds, wanted);
  return rows.map((row) => ({ id: row.id, ...contentOf(row) }));
}

const unclaim = prepared(`
  WITH released AS (
    UPDATE millrace.queue_messages SET holder = NULL WHERE group_id = $1 AND id = ANY($2)
  )
  SELECT ${signalSql(SIGNAL, '$1::bigint')}`);

/** Hands claimed messages to the rest of their group. */
export async function release(session: Queryable, groupId: number, ids: number[]): Promise<void> {
  await unclaim(session, groupId, ids);
}
