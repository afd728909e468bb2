import type { Grant, TokenResource } from '@millrace/contracts';
import { prepared, type Queryable } from './queries.js';

export interface NewToken extends Grant {
  digest: string;
  /** Null for the token behind a login through OpenID Connect. */
  name: string | null;
  /** Who the audit trail names. */
  holder: string;
  createdBy: string | null;
  expiresAt: Date | null;
}

const SHOWN = `name, roles, task_patterns AS tasks, created_by AS "createdBy",
  to_json(created_at) AS "createdOn", to_json(expires_at) AS "expiresOn"`;

const insert = prepared<TokenResource>(`
  WITH expired AS (DELETE FROM millrace.token WHERE name IS NULL AND expires_at < now())
  INSERT INTO millrace.token (digest, name, holder, roles, task_patterns, created_by, expires_at)
  VALUES ($1, $2, $3, $4, $5, $6, $7) ON CONFLICT DO NOTHING RETURNING ${SHOWN}`);

/** Undefined when the name is taken. */
export async function addToken(db: Queryable, token: NewToken): Promise<TokenResource | undefined> {
  const { digest, name, holder, roles, tasks, createdBy, expiresAt } = token;
  return (await insert(db, digest, name, holder, roles, tasks, createdBy, expiresAt))[0];
}

const valid = prepared<Grant & { digest: string; holder: string }>(`
  SELECT digest, holder, roles, task_patterns AS tasks FROM millrace.token
  WHERE digest = ANY($1) AND coalesce(expires_at > now(), true)`);

export function findValidTokens(
  db: Queryable,
  digests: string[],
): Promise<(Grant & { digest: string; holder: string })[]> {
  return valid(db, digests);
}

const named = prepared<TokenResource>(
  `SELECT ${SHOWN} FROM millrace.token WHERE name IS NOT NULL ORDER BY name`,
);

export function listTokens(db: Queryable): Promise<TokenResource[]> {
  return named(db);
}

const remove = prepared('DELETE FROM millrace.token WHERE name = $1 RETURNING name');

export async function removeToken(db: Queryable, name: string): Promise<boolean> {
  return (await remove(db, name)).length > 0;
}

const replace = prepared<{ expiresAt: Date }>(`
  UPDATE millrace.token SET digest = $2 WHERE digest = $1 AND name IS NULL RETURNING expires_at AS "expiresAt"`);

/** Returns when it expires; undefined unless the old digest is that of a login. */
export async function replaceLoginToken(
  db: Queryable,
  old: string,
  digest: string,
): Promise<Date | undefined> {
  return (await replace(db, old, digest))[0]?.expiresAt;
}
