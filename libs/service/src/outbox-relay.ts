import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, MillraceError } from '@millrace/contracts';
import {
  advanceOutbox,
  OUTBOX_SIGNAL,
  type OutboxMessage,
  type Queryable,
  type Session,
  tryOwnOutbox,
} from '@millrace/store';
import { Loop } from './loop.js';
import type { Resources } from './resources.js';

const BATCH_SIZE = 1000;
const STAND_BY_MS = 1000;

/**
 * Publishes the outbox in order, and removes a message only once the broker has confirmed it.
 * Every process runs one. The one whose session holds the lock relays, and the others stand by.
 */
export class OutboxRelay {
  private readonly session: Session;
  private loop: Loop | undefined;

  constructor(private readonly resources: Pick<Resources, 'database' | 'broker' | 'log'>) {
    const { database, log } = resources;
    this.session = database.session(async (client, lost) => {
      while (!(await tryOwnOutbox(client))) await sleep(STAND_BY_MS, null, { signal: lost });
      const loop = new Loop({ purpose: 'publish events', log, sweepMs: 10_000 }, () =>
        this.relay(client),
      );
      this.loop = loop;
      loop.wakeOn(database.signals.on(OUTBOX_SIGNAL));
      loop.wake();
      if (!lost.aborted) await once(lost, 'abort');
      await loop.stop();
    });
  }

  /** Publishes what is waiting, unless the broker keeps it waiting: the outbox will still be there. */
  async close(): Promise<void> {
    this.loop?.wake();
    await Promise.race([this.loop?.stop(), sleep(2000, null, { ref: false })]);
    await this.session.close();
  }

  // Reading through the session that holds the lock means that a relay which lost it reads nothing.
  private async relay(session: Queryable): Promise<void> {
    let messages = await advanceOutbox(session, [], BATCH_SIZE);
    while (messages.length > 0) {
      await this.publish(messages);
      messages = await advanceOutbox(
        session,
        messages.map(({ id }) => id),
        BATCH_SIZE,
      );
    }
  }

  private async publish(messages: OutboxMessage[]): Promise<void> {
    try {
      await this.resources.broker.publish(messages);
    } catch (error) {
      const isRefusal =
        error instanceof MillraceError && ['too-large', 'invalid'].includes(error.kind);
      if (!isRefusal) throw error;
      // A message that the broker will never take must not hold up all others for ever.
      if (messages.length > 1) for (const message of messages) await this.publish([message]);
      else
        this.resources.log(
          `Dropped a message for ${messages[0]?.destination}: ${describeError(error)}`,
        );
    }
  }
}
