import { type Queryable, rowsOf } from '../queries.js';
import { type SchemaTarget, textOf } from './layout.js';

export interface ScdfApp {
  /** The place of its type in `APP_TYPES`. */
  type: number;
  name: string;
  version: string;
  /** Null where its large object is lost. */
  uri: string | null;
  metadataUri: string | null;
  metadataIsLost: boolean;
  bootVersion: string | null;
  defaultVersion: boolean;
}

export interface ScdfDefinition {
  name: string;
  /** Null where its large object is lost. */
  dsl: string | null;
  description: string;
}

export interface ScdfManifest {
  taskName: string;
  generation: SchemaTarget['generation'];
  json: string | null;
}

/** The newest first. `to_jsonb` reads a column that older versions of SCDF lack. */
export function readApps(db: Queryable): Promise<ScdfApp[]> {
  return rowsOf(
    db,
    `SELECT type, name, version, ${textOf('uri')} AS uri, metadata AS "metadataUri",
       metadata_uri IS NOT NULL AND metadata IS NULL AS "metadataIsLost",
       to_jsonb(a) ->> 'boot_version' AS "bootVersion", default_version IS TRUE AS "defaultVersion"
     FROM public.app_registration a, LATERAL (SELECT ${textOf('metadata_uri')} AS metadata) m
     ORDER BY id DESC`,
  );
}

export function readDefinitions(db: Queryable, of: 'task' | 'stream'): Promise<ScdfDefinition[]> {
  // A deployment writes its properties into a stream's `definition`.
  const text = of === 'task' ? 'definition' : 'coalesce(original_definition, definition)';
  return rowsOf(
    db,
    `SELECT definition_name AS name, ${textOf(text)} AS dsl, coalesce(description, '') AS description
     FROM public.${of}_definitions ORDER BY definition_name`,
  );
}

/** The manifest of each task's last launch in a schema target. */
export function readLastManifests(
  db: Queryable,
  { generation, prefix }: SchemaTarget,
): Promise<ScdfManifest[]> {
  return rowsOf(
    db,
    `SELECT task_name AS "taskName", $1::text AS generation, ${textOf('task_execution_manifest')} AS json
     FROM (SELECT task_name, max(task_execution_id) AS task_execution_id
           FROM public.${prefix}task_execution
           JOIN public.${prefix}task_execution_metadata USING (task_execution_id) GROUP BY task_name) last
     JOIN public.${prefix}task_execution_metadata USING (task_execution_id)`,
    [generation],
  );
}
