import { prepared, type Queryable } from './queries.js';

export interface Login {
  digest: string;
  kind: 'link' | 'session';
  /** Of the token whose rights it has, and with which it ends. */
  tokenDigest: string;
  seconds: number;
}

const insert = prepared(`
  WITH expired AS (DELETE FROM millrace.login WHERE expires_at < now())
  INSERT INTO millrace.login VALUES ($1, $2, $3, now() + make_interval(secs => $4))`);

export async function addLogin(db: Queryable, login: Login): Promise<void> {
  await insert(db, login.digest, login.kind, login.tokenDigest, login.seconds);
}

const VALID = 'digest = $1 AND kind = $2 AND expires_at > now()';
type Found = Pick<Login, 'tokenDigest'>;

const find = prepared<Found>(
  `SELECT token_digest AS "tokenDigest" FROM millrace.login WHERE ${VALID}`,
);

/** The digest of the token behind a session. */
export async function findSession(db: Queryable, digest: string): Promise<string | undefined> {
  return (await find(db, digest, 'session'))[0]?.tokenDigest;
}

const take = prepared<Found>(
  `DELETE FROM millrace.login WHERE ${VALID} RETURNING token_digest AS "tokenDigest"`,
);

/** Ends a login, and returns the digest of its token to only one of those who try. */
export async function takeLogin(
  db: Queryable,
  digest: string,
  kind: Login['kind'],
): Promise<string | undefined> {
  return (await take(db, digest, kind))[0]?.tokenDigest;
}
