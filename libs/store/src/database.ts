import { connectionStringOf, describeError, errorCode, MillraceError } from '@millrace/contracts';
import pg from 'pg';
import { DataSource } from 'typeorm';
import type { PostgresDriver } from 'typeorm/driver/postgres/PostgresDriver.js';
import { entities } from './entities.js';
import { migrate, migrations } from './migrations/index.js';
import { type Queryable, STORED_PLANS, types } from './queries.js';
import { Session } from './session.js';
import { Signals } from './signals.js';
import { SilenceWatch } from './silence-watch.js';

// Queue tables swing between empty and large faster than statistics follow, and a prepared plan
// made for an empty table would scan the large one. The timeout frees a frozen service's locks.
// pg reads times in no other style than ISO.
const SESSION_OPTIONS =
  '-c enable_seqscan=off -c jit=off -c idle_in_transaction_session_timeout=30s -c DateStyle=ISO';

const BEGIN_HOT = `BEGIN; SET LOCAL ${STORED_PLANS}`;

// SQLSTATE classes 08, 53 and 57P are connection, resources and shutdown; 25P03 is that timeout.
const LOST_CONNECTION = /^(08|53|57P|25P03|E[A-Z]+$|EAI_|ERR_(SOCKET|SSL|STREAM|TLS)_)/;

/** The shared store: a migrated database, its connection pool and its signals. */
export class Database {
  readonly pool: pg.Pool;
  readonly signals: Signals;

  private constructor(
    readonly url: string,
    readonly orm: DataSource,
  ) {
    this.pool = (orm.driver as PostgresDriver).master as pg.Pool;
    // A connection that dies while checked out fails its query; unheard, it would also crash Node.
    this.pool.on('acquire', (client) => client.off('error', ignore).on('error', ignore));
    this.signals = new Signals(connection(url));
  }

  static async open(url: string, silenceCheckMs = 5_000): Promise<Database> {
    const silence = new SilenceWatch(connection(url), silenceCheckMs);
    const onConnect = (client: pg.Client): void => silence.add(client);
    const orm = new DataSource({
      type: 'postgres',
      driver: pg,
      schema: 'millrace',
      entities,
      migrations,
      installExtensions: false,
      poolErrorHandler: ignore,
      extra: { ...connection(url), pipeline: true, max: 10, min: 2, onConnect },
    });
    await orm.initialize().catch((cause: unknown) => {
      throw unreachable(url, cause);
    });
    try {
      await migrate(orm);
    } catch (error) {
      await orm.destroy();
      throw error;
    }
    return new Database(url, orm);
  }

  /**
   * Statements that are started together travel together, along with the BEGIN. A `hot` transaction
   * is on the path of launches, and its statements are planned without regard to their values.
   */
  async transaction<T>(work: (tx: Queryable) => Promise<T>, { hot = false } = {}): Promise<T> {
    return this.withClient(async (client) => {
      sendTogether(client);
      const [, result] = await allSettledOrThrow([
        client.query(hot ? BEGIN_HOT : 'BEGIN'),
        work(client),
      ]);
      // After a failed statement whose error was caught, COMMIT rolls back and reports no error.
      const { command } = await client.query('COMMIT');
      if (command !== 'COMMIT') throw new Error('A statement failed, so nothing was committed.');
      return result;
    });
  }

  /** A hot transaction in one round trip. Each step must send its one statement before it awaits. */
  async atomically<T extends readonly unknown[] | []>(
    steps: (tx: Queryable) => T,
  ): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
    return this.withClient(async (client) => {
      sendTogether(client);
      const [, results] = await allSettledOrThrow([
        client.query(BEGIN_HOT),
        allSettledOrThrow(steps(client)),
        client.query('COMMIT'),
      ]);
      return results;
    });
  }

  session(onConnect: (client: pg.Client, lost: AbortSignal) => Promise<void>): Session {
    return new Session(connection(this.url), onConnect);
  }

  isReachable(): Promise<boolean> {
    return this.pool.query('SELECT').then(
      () => true,
      () => false,
    );
  }

  /** Whether another process is connected to the server. A server that is away has none. */
  hasOtherClients(): Promise<boolean> {
    const others = this.pool.query(`
      SELECT FROM pg_stat_activity
      WHERE backend_type = 'client backend' AND application_name <> current_setting('application_name')`);
    return others.then(
      ({ rows }) => rows.length > 0,
      () => false,
    );
  }

  async close(): Promise<void> {
    await this.signals.close();
    await this.orm.destroy();
  }

  private async withClient<T>(work: (client: pg.PoolClient) => Promise<T>): Promise<T> {
    const client = await this.pool.connect();
    try {
      const result = await work(client);
      client.release();
      return result;
    } catch (error) {
      await client.query('ROLLBACK').then(
        () => client.release(),
        () => client.release(true),
      );
      throw error;
    }
  }
}

/** True when the database could not be reached, so that the same work may succeed later. */
export function isConnectionError(error: unknown): boolean {
  const message = describeError(error);
  // A statement with the wrong number of parameters is in class 08 too, and would never succeed.
  if (message.startsWith('bind message ')) return false;
  // The errors of pg and TypeORM themselves have no code.
  return (
    LOST_CONNECTION.test(errorCode(error) ?? '') ||
    /Connection terminated|not queryable|timeout exceeded when trying|runner already released/.test(
      message,
    )
  );
}

export function connection(url: string): pg.ClientConfig {
  return {
    connectionString: connectionStringOf(url, SESSION_OPTIONS),
    application_name: `millrace ${process.pid}`,
    connectionTimeoutMillis: 10_000,
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
    types,
  };
}

/** Makes one write of the statements that are started in this tick. */
function sendTogether({ connection: { stream } }: pg.PoolClient): void {
  stream.cork();
  process.nextTick(() => stream.uncork());
}

/** Like `Promise.all`, but nothing is still using the connection when it rejects. */
async function allSettledOrThrow<T extends readonly unknown[] | []>(
  pending: T,
): Promise<{ -readonly [K in keyof T]: Awaited<T[K]> }> {
  await Promise.allSettled(pending);
  return Promise.all(pending);
}

export function unreachable(url: string, cause: unknown): MillraceError {
  const { host, pathname } = new URL(url);
  return new MillraceError('DATABASE_UNREACHABLE', {
    kind: 'unavailable',
    message: `Cannot connect to PostgreSQL at ${host}${pathname}: ${describeError(cause)}.`,
    remedy: 'Check that the server is running, and the address and login in --database-url.',
    cause,
  });
}

function ignore(): void {}
