import type { Socket } from 'node:net';
import pg from 'pg';

/** One doubt may be a reply that is on its way, or a server that is slow to accept connections. */
const DOUBTS = 3;

interface Watched {
  /** The server's process. Behind a pooler, the one that pg is told of is made up. */
  pid?: number;
  bytesRead?: number;
  doubts: number;
}

/**
 * Ends pooled connections that wait for a reply that will never come. TCP's keep-alive notices only
 * idle ones: once a statement is sent, TCP retransmits for a quarter of an hour. A time limit would
 * end long statements too, so this asks the server, over a new connection, whether it is at work.
 */
export class SilenceWatch {
  private readonly clients = new Map<pg.Client, Watched>();
  private timer: NodeJS.Timeout | undefined;
  private isAsking = false;

  constructor(
    private readonly config: pg.ClientConfig,
    private readonly checkMs: number,
  ) {}

  add(client: pg.Client): void {
    const watched: Watched = { doubts: 0 };
    if (this.clients.size === 0)
      this.timer = setInterval(() => void this.check(), this.checkMs).unref();
    this.clients.set(client, watched);
    client.once('end', () => {
      this.clients.delete(client);
      if (this.clients.size === 0) clearInterval(this.timer);
    });
    client.query<{ pid: number }>('SELECT pg_backend_pid() AS pid').then(
      ({ rows }) => (watched.pid = rows[0]?.pid),
      () => undefined,
    );
  }

  private async check(): Promise<void> {
    if (this.isAsking) return;
    const silent = [...this.clients].filter(([client, watched]) => isSilent(client, watched));
    if (silent.length === 0) return;
    this.isAsking = true;
    const working = await this.workingProcesses().finally(() => (this.isAsking = false));
    if (!working) return;
    for (const [client, watched] of silent) {
      if (!isSilent(client, watched) || working.has(watched.pid)) watched.doubts = 0;
      else if (++watched.doubts >= DOUBTS) {
        const error = new Error('The connection to PostgreSQL has gone silent.');
        client.connection.stream.destroy(Object.assign(error, { code: 'ETIMEDOUT' }));
      }
    }
  }

  /** None if the server is out of reach, and undefined if it refuses to say, as when it is full. */
  private async workingProcesses(): Promise<Set<unknown> | undefined> {
    const { config } = this;
    const client = new pg.Client({ ...config, query_timeout: config.connectionTimeoutMillis });
    client.on('error', () => undefined);
    try {
      await client.connect();
      // One that is idle, or cannot send, waits for its client.
      const { rows } = await client.query<{ pid: number }>(`
        SELECT pid FROM pg_stat_activity
        WHERE usename = session_user AND pid <> pg_backend_pid()
          AND wait_event_type IS DISTINCT FROM 'Client'`);
      return new Set(rows.map(({ pid }) => pid));
    } catch (error) {
      return error instanceof pg.DatabaseError ? undefined : new Set();
    } finally {
      void client.end();
    }
  }
}

/** Whether it has waited for a reply, and read nothing, since the last look. */
function isSilent(client: pg.Client, watched: Watched): boolean {
  const isWaiting = !(client as pg.Client & { readyForQuery: boolean }).readyForQuery;
  const bytesRead = isWaiting ? (client.connection.stream as Socket).bytesRead : undefined;
  const wasSilent = isWaiting && bytesRead === watched.bytesRead;
  if (!wasSilent) watched.doubts = 0;
  watched.bytesRead = bytesRead;
  return wasSilent;
}
