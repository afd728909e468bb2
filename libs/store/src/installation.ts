import { errorCode } from '@millrace/contracts';
import pg from 'pg';
import { changeCatalog } from './catalog/lock.js';
import type { Database } from './database.js';
import { type Queryable, rowsOf } from './queries.js';

const INSUFFICIENT_PRIVILEGE = '42501';
const TASK_OBJECTS = '^(boot[34]_|native_)?(task|batch)_';

/** What all services on one database have in common. */
export interface Installation {
  id: string;
  /** Signs task tokens and requests between services. */
  signingKey: string;
  /** The login of jars and batch apps; null when Millrace may not create a role and was given none. */
  taskDatabaseUrl: string | null;
}

/** Reads the installation, and makes sure that the tasks' role reaches Spring's views and no more. */
export async function openInstallation(
  database: Database,
  givenTaskUrl?: string,
): Promise<Installation> {
  const [{ id, signingKey, password }] = (await rowsOf(
    database.pool,
    'SELECT id, signing_key AS "signingKey", task_role_password AS password FROM millrace.installation',
  )) as [{ id: string; signingKey: string; password: string }];
  const url = new URL(givenTaskUrl ?? database.url);
  // Roles belong to the whole server, so the name tells installations apart.
  if (!givenTaskUrl) Object.assign(url, { username: `millrace_task_${id.slice(0, 8)}`, password });
  const role = decodeURIComponent(url.username);
  try {
    await changeCatalog(database, async (tx) => {
      if (!givenTaskUrl) await createRole(tx, role, password);
      await grantTaskAccess(tx, role);
    });
    return { id, signingKey, taskDatabaseUrl: url.href };
  } catch (error) {
    if (errorCode(error) !== INSUFFICIENT_PRIVILEGE) throw error;
    return { id, signingKey, taskDatabaseUrl: givenTaskUrl ?? null };
  }
}

async function createRole(tx: Queryable, role: string, password: string): Promise<void> {
  const existing = await rowsOf(tx, 'SELECT FROM pg_roles WHERE rolname = $1', [role]);
  if (existing.length > 0) return;
  await tx.query(
    `CREATE ROLE ${pg.escapeIdentifier(role)} LOGIN PASSWORD ${pg.escapeLiteral(password)}`,
  );
}

async function grantTaskAccess(tx: Queryable, role: string): Promise<void> {
  const grants = await rowsOf<{ statement: string }>(
    tx,
    `SELECT format('GRANT %s ON %s TO %I', CASE
        WHEN relkind = 'S' THEN 'USAGE, SELECT'
        WHEN relname LIKE '%task\\_execution' THEN 'SELECT, INSERT, UPDATE'
        ELSE 'SELECT, INSERT, UPDATE, DELETE' END, oid::regclass, $1::text) AS statement
     FROM pg_class WHERE relnamespace = 'public'::regnamespace AND relkind IN ('v', 'S')
       AND relname ~ $2 AND pg_get_userbyid(relowner) = current_user
       AND NOT has_table_privilege($1::name, oid, 'SELECT')
     UNION ALL
     SELECT format('GRANT EXECUTE ON FUNCTION %s TO %I', oid::regprocedure, $1::text)
     FROM pg_proc WHERE pronamespace = 'public'::regnamespace AND proname ~ $2
       AND pg_get_userbyid(proowner) = current_user
       AND NOT has_function_privilege($1::name, oid, 'EXECUTE')`,
    [role, TASK_OBJECTS],
  );
  if (grants.length > 0) await tx.query(grants.map(({ statement }) => statement).join(';'));
}

/** Makes the database `scratch` for the tasks' role to load into, and returns that role's URL for it. */
export async function openScratchDatabase(
  { pool }: Database,
  taskDatabaseUrl: string,
): Promise<string> {
  const url = new URL(taskDatabaseUrl);
  url.pathname = 'scratch';
  if ((await rowsOf(pool, `SELECT FROM pg_database WHERE datname = 'scratch'`)).length === 0) {
    await pool.query(
      `CREATE DATABASE scratch OWNER ${pg.escapeIdentifier(decodeURIComponent(url.username))}`,
    );
  }
  return url.href;
}
