import { randomBytes } from 'node:crypto';
import pg from 'pg';

/** Creates an empty database on the PostgreSQL server that Jest's global set-up started. */
export async function createTestDatabase(): Promise<string> {
  const server = process.env.MILLRACE_TEST_DATABASE_URL;
  if (!server)
    throw new Error('MILLRACE_TEST_DATABASE_URL is not set. Run the tests through Jest.');
  const url = new URL(server);
  url.pathname = `test_${randomBytes(6).toString('hex')}`;
  await query(server, `CREATE DATABASE ${url.pathname.slice(1)}`);
  return url.href;
}

/** Runs one statement on a connection of its own. */
export async function query<Row = Record<string, unknown>>(
  url: string,
  text: string,
  values: unknown[] = [],
): Promise<Row[]> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query(text, values)).rows as Row[];
  } finally {
    await client.end();
  }
}
