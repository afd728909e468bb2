import { connectionStringOf, describeError, MillraceError } from '@millrace/contracts';
import pg from 'pg';
import { invalid } from '../errors.js';

/** No message here repeats the URL, which may hold a password. */
export async function connect(url: string): Promise<pg.Client> {
  if (!/^postgres(ql)?:\/\//i.test(url) || !URL.canParse(url.replace('@/', '@socket/'))) {
    throw invalid(
      'INVALID_DATABASE_URL',
      'A database URL is not of the form postgres://user:password@host:5432/database.',
      'In a password, write "/" as %2F, "#" as %23 and "?" as %3F.',
    );
  }
  const client = new pg.Client({
    connectionString: connectionStringOf(url),
    application_name: 'millrace-batch',
    connectionTimeoutMillis: 30_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    pipeline: true,
  });
  // A connection that dies fails its next query; unheard, it would also crash Node.
  client.on('error', () => undefined);
  try {
    await client.connect();
    // The timeout frees the locks of a process that froze inside a transaction.
    await client.query(`SET idle_in_transaction_session_timeout = '30s'; SET DateStyle = ISO`);
    return client;
  } catch (cause) {
    await client.end();
    throw new MillraceError('DATABASE_UNREACHABLE', {
      kind: 'unavailable',
      message: `Cannot connect to PostgreSQL at ${client.host}:${client.port}/${client.database}: ${describeError(cause)}.`,
      remedy: 'Check that the server is running, and the address and login in the URL.',
    });
  }
}

/** Ends the connection if setting it up fails. Otherwise that is left to what `setUp` returns. */
export async function withConnection<T>(
  url: string,
  setUp: (client: pg.Client) => Promise<T>,
): Promise<T> {
  const client = await connect(url);
  try {
    return await setUp(client);
  } catch (error) {
    await client.end();
    throw error;
  }
}
