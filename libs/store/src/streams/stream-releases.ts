import type { AppVersion, StreamAppPlan } from '@millrace/contracts';
import { prepared, type Queryable } from '../queries.js';

export interface ReleaseContent {
  action: 'Install' | 'Upgrade' | 'Rollback';
  dsl: string;
  properties: Record<string, string>;
  apps: StreamAppPlan[];
}

export interface StoredRelease extends ReleaseContent {
  version: number;
  createdAt: Date;
  endedAt: Date | null;
}

const select = prepared<StoredRelease>(`
  SELECT version, action, dsl, properties, apps, created_at AS "createdAt", ended_at AS "endedAt"
  FROM millrace.stream_release WHERE stream = $1 ORDER BY version DESC`);

/** The newest comes first. */
export function findReleases(db: Queryable, stream: string): Promise<StoredRelease[]> {
  return select(db, stream);
}

const end = prepared(`
  WITH ended AS (
    UPDATE millrace.stream_release SET ended_at = now() WHERE stream = $1 AND ended_at IS NULL
  )
  UPDATE millrace.stream SET version = NULL WHERE name = $1`);

export async function endRelease(tx: Queryable, stream: string): Promise<void> {
  await end(tx, stream);
}

const insert = prepared(`
  WITH added AS (
    INSERT INTO millrace.stream_release (stream, version, action, dsl, properties, apps)
    SELECT $1, coalesce(max(version), 0) + 1, $2, $3, $4, $5
    FROM millrace.stream_release WHERE stream = $1
    RETURNING version
  )
  UPDATE millrace.stream SET version = added.version, dsl = $3 FROM added WHERE name = $1`);

/** Makes it the stream's current release, and its text the stream's definition. */
export async function addRelease(
  tx: Queryable,
  stream: string,
  { action, dsl, properties, apps }: ReleaseContent,
): Promise<void> {
  await end(tx, stream);
  await insert(tx, stream, action, dsl, JSON.stringify(properties), JSON.stringify(apps));
}

const amend = prepared(`
  UPDATE millrace.stream_release SET properties = $2, apps = $3
  WHERE stream = $1 AND ended_at IS NULL`);

/** Changes the current release in place. */
export async function amendRelease(
  tx: Queryable,
  stream: string,
  { properties, apps }: ReleaseContent,
): Promise<void> {
  await amend(tx, stream, JSON.stringify(properties), JSON.stringify(apps));
}

type AppInUse = Pick<AppVersion, 'type' | 'name' | 'version'> & { stream: string };

const inUse = prepared<AppInUse>(`
  SELECT DISTINCT stream, plan->'app'->>'type' AS type, plan->'app'->>'name' AS name,
    plan->'app'->>'version' AS version
  FROM millrace.stream_release, json_array_elements(apps) plan WHERE ended_at IS NULL ORDER BY stream`);

/** The versions of apps that deployed streams run. */
export function findAppsInStreams(db: Queryable): Promise<AppInUse[]> {
  return inUse(db);
}
