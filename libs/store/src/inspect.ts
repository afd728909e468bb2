import pg from 'pg';
import { connection, unreachable } from './database.js';
import { rowsOf } from './queries.js';

export interface ServerFacts {
  version: string;
  isDurable: boolean;
  isUtf8: boolean;
  isSetUp: boolean;
  freeConnections: number;
  /** Positive when this machine's clock is ahead. */
  clockSkewMs: number;
}

/** Looks at a database without changing it, as opening the store would. */
export async function inspectDatabase(url: string): Promise<ServerFacts> {
  const client = new pg.Client(connection(url));
  await client.connect().catch((cause: unknown) => Promise.reject(unreachable(url, cause)));
  try {
    const asked = Date.now();
    const [{ now, ...facts }] = (await rowsOf(
      client,
      `SELECT current_setting('server_version') AS version, now(),
         current_setting('fsync') = 'on' AND current_setting('synchronous_commit') <> 'off' AS "isDurable",
         current_setting('server_encoding') = 'UTF8' AS "isUtf8",
         to_regnamespace('millrace') IS NOT NULL AS "isSetUp",
         current_setting('max_connections')::int - (SELECT sum(numbackends) FROM pg_stat_database) AS "freeConnections"`,
    )) as [Omit<ServerFacts, 'clockSkewMs'> & { now: Date }];
    return { ...facts, clockSkewMs: (asked + Date.now()) / 2 - now.getTime() };
  } finally {
    await client.end();
  }
}
