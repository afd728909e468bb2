import {
  type ConsumerGroup,
  LAUNCHER_GROUP,
  type OwnedGroup,
  TASK_LAUNCH_REQUESTS,
} from '@millrace/contracts';
import { prepared, type Queryable } from '../queries.js';

const known = prepared<OwnedGroup>(`
  SELECT destination, group_name AS "group", 'subscription ' || name AS owner FROM millrace.subscription
  UNION ALL
  SELECT destination, group_name, owner FROM millrace.watched_group
  ORDER BY owner, destination`);

/** Every group that reads on behalf of Millrace's users, and so can have dead letters of theirs. */
export async function listKnownGroups(db: Queryable): Promise<OwnedGroup[]> {
  const launchers = { destination: TASK_LAUNCH_REQUESTS, group: LAUNCHER_GROUP, owner: 'launcher' };
  return [launchers, ...(await known(db))];
}

const replaceWatched = prepared(`
  WITH given AS (SELECT DISTINCT * FROM json_to_recordset($2) AS g(destination text, "group" text)),
  dropped AS (
    DELETE FROM millrace.watched_group
    WHERE owner = $1 AND (destination, group_name) NOT IN (SELECT * FROM given)
  )
  INSERT INTO millrace.watched_group SELECT *, $1 FROM given
  ON CONFLICT (destination, group_name) DO UPDATE SET owner = $1`);

/** Makes these the known groups of an owner, such as `stream orders`. An empty list forgets it. */
export async function watchGroups(
  db: Queryable,
  owner: string,
  groups: ConsumerGroup[],
): Promise<void> {
  await replaceWatched(db, owner, JSON.stringify(groups));
}

const insertUnused = prepared(`
  INSERT INTO millrace.unused_group VALUES ($1, $2, now() + $3 * interval '1 ms')`);

/** Has a group deleted from the broker after a while, unless a subscription is saved with it first. */
export async function markGroupUnused(
  db: Queryable,
  { destination, group }: ConsumerGroup,
  afterMs: number,
): Promise<void> {
  await insertUnused(db, group, destination, afterMs);
}

const selectUnused = prepared<ConsumerGroup>(`
  SELECT destination, group_name AS "group" FROM millrace.unused_group WHERE delete_at <= now()`);

export function findGroupsToDelete(db: Queryable): Promise<ConsumerGroup[]> {
  return selectUnused(db);
}

const removeUnused = prepared('DELETE FROM millrace.unused_group WHERE group_name = $1');

export async function markGroupDeleted(db: Queryable, group: string): Promise<void> {
  await removeUnused(db, group);
}
