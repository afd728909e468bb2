import { prepared, type Queryable } from '../queries.js';

export interface GroupName {
  destination: string;
  group: string;
}

const upsert = prepared<{ id: number }>(`
  INSERT INTO millrace.queue_groups (destination, name, partition) VALUES ($1, $2, $3)
  ON CONFLICT (destination, name, partition) DO UPDATE SET owner = NULL
  RETURNING id`);

export async function declareGroup(
  db: Queryable,
  name: GroupName & { partition?: number },
): Promise<number> {
  return idOf(await upsert(db, name.destination, name.group, name.partition ?? -1));
}

const removeByName = prepared(
  'DELETE FROM millrace.queue_groups WHERE destination = $1 AND name = $2',
);

export async function deleteGroup(db: Queryable, name: GroupName): Promise<void> {
  await removeByName(db, name.destination, name.group);
}

const insertListener = prepared<{ id: number }>(
  'INSERT INTO millrace.queue_groups (destination, owner) VALUES ($1, $2) RETURNING id',
);

/** Adds a group of one, which goes when its member does. */
export async function addListener(
  db: Queryable,
  destination: string,
  member: number,
): Promise<number> {
  return idOf(await insertListener(db, destination, member));
}

const removeById = prepared('DELETE FROM millrace.queue_groups WHERE id = $1');

export async function removeListener(db: Queryable, groupId: number): Promise<void> {
  await removeById(db, groupId);
}

function idOf(inserted: { id: number }[]): number {
  return (inserted[0] as { id: number }).id;
}
