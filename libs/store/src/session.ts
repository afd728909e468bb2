import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';

const PING_MS = 5_000;
const RECONNECT_MS = 250;

/**
 * Keeps one connection open for what lives only as long as a session does: LISTEN, or an advisory
 * lock. `onConnect` runs for each new connection, with a signal that fires when it is lost.
 */
export class Session {
  private readonly closing = new AbortController();
  private readonly kept: Promise<void>;

  constructor(
    private readonly config: pg.ClientConfig,
    private readonly onConnect: (client: pg.Client, lost: AbortSignal) => Promise<void>,
  ) {
    this.kept = this.keep();
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.kept;
  }

  private async keep(): Promise<void> {
    const { signal } = this.closing;
    while (!signal.aborted) {
      // Whatever ended the connection, the remedy is a new one.
      await this.hold().catch(() => sleep(RECONNECT_MS, null, { signal }).catch(() => null));
    }
  }

  private async hold(): Promise<void> {
    const client = new pg.Client({ ...this.config, pipeline: true, query_timeout: 3 * PING_MS });
    const lost = new AbortController();
    const lose = (): void => lost.abort();
    client.on('error', lose);
    this.closing.signal.addEventListener('abort', lose);
    try {
      await client.connect();
      // The server drops a frozen process's session, and with it the locks that it holds.
      await client.query(`SET idle_session_timeout = ${4 * PING_MS}`);
      this.onConnect(client, lost.signal).catch(lose);
      for (;;) {
        await sleep(PING_MS, null, { signal: lost.signal });
        await client.query('SELECT');
      }
    } finally {
      lose();
      this.closing.signal.removeEventListener('abort', lose);
      await client.end();
    }
  }
}
