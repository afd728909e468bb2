import type { AppFilter, AppType, AppVersion, Page, PageRequest } from '@millrace/contracts';
import type { Database } from '../database.js';
import { containing, findPage } from '../paging.js';
import { prepared, type Queryable } from '../queries.js';
import { AvailableAppEntity } from './app-version.entity.js';

export const APP_COLUMNS = `type, name, version, uri, metadata_uri AS "metadataUri",
  boot_version AS "bootVersion", default_version AS "defaultVersion"`;

const selectVersions = prepared<AppVersion>(`
  SELECT ${APP_COLUMNS} FROM millrace.available_app WHERE name = ANY($1) ORDER BY version`);

/** Every version of the apps with these names, whatever their type. */
export function findAppVersions(db: Queryable, names: string[]): Promise<AppVersion[]> {
  return selectVersions(db, names);
}

export function listApps(
  database: Database,
  request: AppFilter & PageRequest,
): Promise<Page<AppVersion>> {
  const { type, search, version, defaultVersion } = request;
  return findPage(database.orm.getRepository(AvailableAppEntity), request, {
    where: { type, version, name: containing(search), defaultVersion: defaultVersion || undefined },
    sortable: Object.fromEntries(
      ['name', 'type', 'version', 'uri', 'defaultVersion', 'bootVersion'].map((field) => [
        field,
        field,
      ]),
    ),
    tiebreak: ['type', 'name', 'version'],
  });
}

const upsert = prepared(`
  INSERT INTO millrace.app_version
  SELECT * FROM json_to_recordset($1) AS a(type text, name text, version text, uri text,
    "metadataUri" text, "bootVersion" text, "defaultVersion" boolean)
  ON CONFLICT (type, name, version) DO UPDATE SET uri = excluded.uri, metadata_uri = excluded.metadata_uri,
    boot_version = excluded.boot_version, default_version = excluded.default_version`);

export async function saveAppVersions(tx: Queryable, versions: AppVersion[]): Promise<void> {
  await upsert(tx, JSON.stringify(versions));
}

const remove = prepared<AppVersion>(`
  DELETE FROM millrace.app_version WHERE $1::text IS NULL OR (type, name, version) = ($1, $2, $3)
  RETURNING ${APP_COLUMNS}`);

export function removeAppVersions(
  tx: Queryable,
  which: { type: AppType; name: string; version: string } | 'all',
): Promise<AppVersion[]> {
  return which === 'all'
    ? remove(tx, null, null, null)
    : remove(tx, which.type, which.name, which.version);
}

const replaceBuiltIns = prepared(`
  WITH given AS (SELECT * FROM json_populate_recordset(NULL::millrace.built_in_app, $1)),
    gone AS (DELETE FROM millrace.built_in_app WHERE uri NOT IN (SELECT uri FROM given))
  INSERT INTO millrace.built_in_app SELECT * FROM given ORDER BY uri ON CONFLICT DO NOTHING`);

export async function declareBuiltInApps(
  db: Queryable,
  apps: Pick<AppVersion, 'type' | 'name' | 'uri'>[],
): Promise<void> {
  await replaceBuiltIns(db, JSON.stringify(apps));
}
