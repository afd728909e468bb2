import { once } from 'node:events';
import http, { type IncomingMessage } from 'node:http';
import https from 'node:https';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Fetch, MillraceClient } from '@millrace/client';
import {
  describeError,
  type LockResource,
  MillraceError,
  type TaskAnswer,
  type TaskQuery,
} from '@millrace/contracts';
import type { HeldLock, LockOptions, QueryHandler } from './data-access.js';

const RETRY_MS = 1000;

/** A request that does not keep the process alive, which `fetch` cannot make. */
const inBackground: Fetch = async (url, { method, headers }) => {
  const { request } = url.startsWith('https:') ? https : http;
  const sent = request(url, { method, headers });
  sent.on('socket', (socket) => socket.unref()).end();
  const [reply] = (await once(sent, 'response')) as [IncomingMessage];
  const body = new Blob(await reply.toArray());
  return {
    status: reply.statusCode ?? 0,
    headers: new Headers(),
    arrayBuffer: () => body.arrayBuffer(),
  };
};

/** A running task's line to the server. */
export class Gateway {
  private readonly id: number;
  private readonly address: { url?: string; token: string };
  private readonly client: MillraceClient;
  private handler: QueryHandler | undefined;

  constructor({ MILLRACE_EXECUTION_ID, MILLRACE_URL, MILLRACE_TASK_TOKEN }: NodeJS.ProcessEnv) {
    if (!MILLRACE_TASK_TOKEN) {
      throw new MillraceError('TASK_NOT_RUNNING', {
        kind: 'conflict',
        message: 'Only a running task that Millrace started can hold locks.',
        remedy: 'Launch it with "millrace task launch", and take no lock in isReady.',
      });
    }
    this.id = Number(MILLRACE_EXECUTION_ID);
    this.address = { url: MILLRACE_URL, token: MILLRACE_TASK_TOKEN };
    this.client = new MillraceClient(this.address);
  }

  async lock(interval: string, options: LockOptions = {}): Promise<HeldLock> {
    return this.held(await this.client.locks.acquire(this.id, { interval, ...options }));
  }

  async locks(): Promise<HeldLock[]> {
    const locks = await this.client.locks.of(this.id);
    return locks
      .filter(({ state, origin }) => state !== 'waiting' && origin !== 'inherited')
      .map((lock) => this.held(lock));
  }

  /** A later handler replaces an earlier one. */
  answerWith(handler: QueryHandler): void {
    const isFirst = !this.handler;
    this.handler = handler;
    if (isFirst) void this.fetchQueries();
  }

  private held({ lockId, interval, type, version }: LockResource): HeldLock {
    const release = async (): Promise<void> =>
      void (await this.client.locks.release(this.id, { lockId }));
    return { interval, type, version: version as number, release };
  }

  private async fetchQueries(): Promise<void> {
    const { locks } = new MillraceClient({ ...this.address, fetch: inBackground });
    for (;;) {
      try {
        for (const query of await locks.nextQueries(this.id)) void this.answer(query);
      } catch {
        // The work goes on while the server is away, and queries resume when it is back.
        await sleep(RETRY_MS, null, { ref: false });
      }
    }
  }

  private async answer({ queryId, query }: TaskQuery): Promise<void> {
    const send = (answer: TaskAnswer): Promise<void> =>
      this.client.locks.answerQuery(this.id, queryId, answer);
    try {
      await send({ answer: await this.handler?.(query) });
    } catch (error) {
      // If this cannot be sent either, the asker's own timeout tells it.
      await send({ error: describeError(error) }).catch(() => undefined);
    }
  }
}
