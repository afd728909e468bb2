import type { AppVersion, DefinitionFilter, Grant, Page, PageRequest } from '@millrace/contracts';
import { And, Raw } from 'typeorm';
import type { Database } from '../database.js';
import { containing, findPage } from '../paging.js';
import { anyLength, prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';
import { likePatterns } from '../task-names.js';
import { APP_COLUMNS } from './apps.js';
import {
  DefinitionEntity,
  RevisionEntity,
  type StoredDefinition,
  type StoredRevision,
} from './definition.entity.js';

const COLUMNS = `d.name, d.revision, d.dsl, d.description, d.properties,
  d.app_name AS "appName", d.parent_name AS "parentName"`;

export interface LaunchableDefinition extends StoredDefinition {
  /** Every version of the definition's app. */
  appVersions: AppVersion[];
}

const select = prepared<LaunchableDefinition>(`
  SELECT ${COLUMNS}, (
    SELECT coalesce(json_agg(a), '[]') FROM (
      SELECT ${APP_COLUMNS} FROM millrace.available_app WHERE type = 'task' AND name = d.app_name) a
  ) AS "appVersions"
  FROM millrace.task_definition d WHERE d.name = ANY(${anyLength('$1::text[]')})`);

export function findDefinitions(db: Queryable, names: string[]): Promise<LaunchableDefinition[]> {
  return select(db, names);
}

export function listDefinitions(
  database: Database,
  request: DefinitionFilter & Partial<Grant> & PageRequest,
): Promise<Page<StoredDefinition>> {
  const patterns = likePatterns(request.tasks);
  const covered = patterns && Raw((name) => `${name} LIKE ANY(:patterns)`, { patterns });
  const names = [containing(request.taskName), covered].filter((each) => each !== undefined);
  return findPage(database.orm.getRepository(DefinitionEntity), request, {
    where: {
      name: names.length > 0 ? And(...names) : undefined,
      description: containing(request.description),
      dsl: containing(request.dslText),
    },
    sortable: { taskName: 'name', name: 'name', dslText: 'dsl', description: 'description' },
    tiebreak: ['name'],
  });
}

export function listRevisions(database: Database, name: string): Promise<StoredRevision[]> {
  return database.orm
    .getRepository(RevisionEntity)
    .find({ where: { name }, order: { revision: 'DESC' } });
}

// Revisions go on counting after a destroy, so an old execution's number never names a newer text.
const upsert = prepared<StoredDefinition>(`
  WITH given AS (
    SELECT g.*, 1 + (SELECT coalesce(max(revision), 0) FROM millrace.task_revision WHERE name = g.name) AS revision
    FROM json_to_recordset($1)
      AS g(name text, dsl text, description text, properties json, "appName" text, "parentName" text)
  ), kept AS (
    INSERT INTO millrace.task_revision (name, revision, dsl, description, properties, created_by)
    SELECT name, revision, dsl, description, properties, $2 FROM given
  )
  INSERT INTO millrace.task_definition AS d
  SELECT name, revision, dsl, description, properties, "appName", "parentName" FROM given
  ON CONFLICT (name) DO UPDATE SET revision = excluded.revision, dsl = excluded.dsl,
    description = excluded.description, properties = excluded.properties, app_name = excluded.app_name
  RETURNING ${COLUMNS}`);

/** Creates the definitions or gives them a new revision. Call it within `changeCatalog`. */
export function saveDefinitions(
  tx: Queryable,
  definitions: Omit<StoredDefinition, 'revision'>[],
  by: string | null,
): Promise<StoredDefinition[]> {
  return upsert(tx, JSON.stringify(definitions), by);
}

export const DefinitionSignal = { destroyed: 'definition-destroyed' } as const;

const signalDestroyed = prepared(`SELECT ${signalSql(DefinitionSignal.destroyed)}`);

const remove = prepared<StoredDefinition>(`
  DELETE FROM millrace.task_definition d WHERE $1::text IS NULL OR name = $1 OR parent_name = $1
  RETURNING ${COLUMNS}`);

/** Removes a definition with its steps or, without a name, all definitions. */
export async function removeDefinitions(
  tx: Queryable,
  name: string | undefined,
): Promise<StoredDefinition[]> {
  const [removed] = await Promise.all([remove(tx, name ?? null), signalDestroyed(tx)]);
  return removed;
}

const removeSteps = prepared(`DELETE FROM millrace.task_definition WHERE parent_name = $1`);

export async function removeStepDefinitions(tx: Queryable, parentName: string): Promise<void> {
  await removeSteps(tx, parentName);
}

const abandoned = prepared<{ name: string }>(`
  SELECT name FROM unnest($1::text[]) AS given(name)
  WHERE NOT EXISTS (SELECT FROM millrace.task_definition d WHERE d.name = given.name)
    AND NOT EXISTS (
      SELECT FROM millrace.execution e
      WHERE e.name = given.name AND e.state IN ('queued', 'starting', 'running'))`);

/** Those of these tasks that have no definition, and no launch in flight. */
export async function findAbandonedNames(db: Queryable, names: string[]): Promise<string[]> {
  return (await abandoned(db, names)).map(({ name }) => name);
}
