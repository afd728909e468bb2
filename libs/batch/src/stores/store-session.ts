import { randomInt } from 'node:crypto';
import { setTimeout as sleep } from 'node:timers/promises';
import type { Queryable } from '@millrace/batch-store';
import { errorCode } from '@millrace/contracts';
import type pg from 'pg';
import { connect } from '../postgres/connect.js';

const OUTAGE_LIMIT_MS = 300_000;
const RECONNECT_MS = 250;

/**
 * A job's one connection to the store. It holds the advisory lock that shows the process to be alive.
 * The server ends the session of a frozen process, and a live one opens another.
 */
export class StoreSession {
  readonly livenessLock = randomInt(2 ** 40, 2 ** 48);
  private client: Promise<pg.Client> | undefined;

  private constructor(private readonly url: string) {}

  static async open(url: string): Promise<StoreSession> {
    const session = new StoreSession(url);
    await (session.client = session.connect());
    return session;
  }

  /** For work that must not happen twice: it is tried once, on a connection that has just answered. */
  async once<T>(work: (db: Queryable) => Promise<T>): Promise<T> {
    return work(await this.repeatable(async (db) => (await db.query({ text: '' })) && db));
  }

  /** A transaction that is tried once. Nothing else may use the session meanwhile. */
  transaction<T>(work: (db: Queryable) => Promise<T>): Promise<T> {
    return this.once(async (db) => {
      await db.query({ text: 'BEGIN' });
      const result = await work(db).catch(async (error: unknown) => {
        await db.query({ text: 'ROLLBACK' });
        throw error;
      });
      await db.query({ text: 'COMMIT' });
      return result;
    });
  }

  /** Rides out a restart of the database, by doing the work again on a new connection. */
  async repeatable<T>(work: (db: Queryable) => Promise<T>): Promise<T> {
    for (let failedSince: number | undefined; ; await sleep(RECONNECT_MS)) {
      const connecting = (this.client ??= this.connect());
      try {
        return await work(await connecting);
      } catch (error) {
        if (await answers(connecting)) throw error;
        if (this.client === connecting) this.client = undefined;
        if (Date.now() - (failedSince ??= Date.now()) > OUTAGE_LIMIT_MS) throw error;
      }
    }
  }

  /** A transaction in one round trip. Each of the calls must send its statement before it awaits. */
  atomically<T>(calls: (db: Queryable) => [Promise<T>, ...Promise<unknown>[]]): Promise<T> {
    return this.repeatable(async (db) => {
      const socket = (db as pg.Client).connection.stream;
      socket.cork();
      const begun = db.query({ text: 'BEGIN' });
      const results = calls(db);
      const committed = db.query({ text: 'COMMIT' });
      socket.uncork();
      const outcomes = await Promise.allSettled([begun, ...results, committed]);
      const failures = outcomes.flatMap((o) =>
        o.status === 'rejected' ? [o.reason as Error] : [],
      );
      // 25P02 says only that an earlier statement failed.
      if (failures[0]) throw failures.find((error) => errorCode(error) !== '25P02') ?? failures[0];
      return results[0];
    });
  }

  async close(): Promise<void> {
    const client = await this.client?.catch(() => undefined);
    await client?.end();
  }

  private async connect(): Promise<pg.Client> {
    const client = await connect(this.url);
    // Shared, because the server may not yet have noticed that the last session is gone.
    await client.query(
      `SET idle_session_timeout = '30s'; SELECT pg_advisory_lock_shared(${this.livenessLock})`,
    );
    return client;
  }
}

function answers(connecting: Promise<pg.Client>): Promise<boolean> {
  return connecting.then((client) => client.query('')).then(Boolean, () => false);
}
