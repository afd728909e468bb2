import type { Page, PageRequest, StreamState } from '@millrace/contracts';
import { sortedBy } from '../paging.js';
import { prepared, type Queryable, rowsOf } from '../queries.js';
import { RUNNER_AT_WORK } from './stream-runner.js';

export interface StreamContent {
  name: string;
  dsl: string;
  description: string;
}

export interface StoredStream extends StreamContent {
  /** The release that should be running. */
  version: number | null;
  /** As last reported, which holds only while the stream is `attended` by a runner. */
  state: StreamState;
  reason: string | null;
  attended: boolean;
}

const COLUMNS = `name, dsl, description, version, state, reason, ${RUNNER_AT_WORK} AS attended`;

const select = prepared<StoredStream>(`
  SELECT ${COLUMNS} FROM millrace.stream WHERE $1::text[] IS NULL OR name = ANY($1) ORDER BY name`);

/** Without names, all of them. */
export function findStreams(db: Queryable, names?: string[]): Promise<StoredStream[]> {
  return select(db, names ?? null);
}

export async function listStreams(
  db: Queryable,
  request: PageRequest & { search?: string },
): Promise<Page<StoredStream>> {
  const order = sortedBy(request, {
    name: 'name',
    definitionName: 'name',
    definition: 'dsl',
    dslText: 'dsl',
    description: 'description',
    status: 'state',
  }).map((term) => term.join(' '));
  const matching = 'FROM millrace.stream WHERE strpos(lower(name), lower($1)) > 0';
  const { search = '', page, size } = request;
  const [items, [counted]] = await Promise.all([
    rowsOf<StoredStream>(
      db,
      `SELECT ${COLUMNS} ${matching} ORDER BY ${[...order, 'name'].join()} LIMIT $2 OFFSET $3`,
      [search, size, page * size],
    ),
    rowsOf<{ count: number }>(db, `SELECT count(*) ${matching}`, [search]),
  ]);
  return { items, total: counted?.count ?? 0 };
}

const upsert = prepared(`
  INSERT INTO millrace.stream (name, dsl, description) VALUES ($1, $2, $3)
  ON CONFLICT (name) DO UPDATE SET dsl = excluded.dsl, description = excluded.description`);

export async function saveStream(tx: Queryable, stream: StreamContent): Promise<void> {
  await upsert(tx, stream.name, stream.dsl, stream.description);
}

const remove = prepared('DELETE FROM millrace.stream WHERE name = $1');

export async function removeStream(tx: Queryable, name: string): Promise<void> {
  await remove(tx, name);
}
