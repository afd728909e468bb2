import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, type ErrorKind, MillraceError } from '@millrace/contracts';
import {
  advanceOutbox,
  keepPlans,
  OUTBOX_SIGNAL,
  type OutboxRow,
  type Queryable,
  type Session,
  tryOwnOutbox,
  URGENT,
} from '@millrace/store';
import { Loop } from './loop.js';
import type { Resources } from './resources.js';

const BATCH_SIZE = 1000;
/** News of progress waits this long for more, so that publishing it does not slow the work down. */
const GATHER_MS = 25;
const STAND_BY_MS = 1000;
const SWEEP_MS = 10_000;
const REFUSALS: ErrorKind[] = ['too-large', 'invalid', 'forbidden', 'conflict'];

/**
 * Publishes the outbox in order, and removes a message only once the broker has confirmed it.
 * Every process runs one. The one whose session holds the lock relays, and the others stand by.
 */
export class OutboxRelay {
  private readonly session: Session;
  /** The destinations that the broker refuses, and when to try each again. */
  private readonly heldBack = new Map<string, number>();
  private loop: Loop | undefined;

  constructor(
    private readonly resources: Pick<Resources, 'database' | 'log'>,
    private readonly publisher: { publish(messages: OutboxRow[]): Promise<void> },
  ) {
    const { database, log } = resources;
    this.session = database.session(async (client, lost) => {
      while (!(await tryOwnOutbox(client))) await sleep(STAND_BY_MS, null, { signal: lost });
      await keepPlans(client);
      const loop = new Loop({ purpose: 'publish events', log, sweepMs: SWEEP_MS }, () =>
        this.relay(client),
      );
      this.loop = loop;
      const signals = database.signals
        .on(OUTBOX_SIGNAL)
        .subscribe((subject) => (subject === URGENT ? loop.wake() : loop.wakeIn(GATHER_MS)));
      loop.wake();
      if (!lost.aborted) await once(lost, 'abort');
      signals.unsubscribe();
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
    for (const [destination, until] of this.heldBack)
      if (until <= performance.now()) this.heldBack.delete(destination);
    for (let settled: OutboxRow[] = []; ;) {
      const ids = settled.map(({ id }) => id);
      const messages = await advanceOutbox(session, ids, BATCH_SIZE, [...this.heldBack.keys()]);
      if (messages.length === 0) return;
      settled = await this.publish(messages);
    }
  }

  /** Returns the messages that can leave the outbox. One that is refused must not hold up all others. */
  private async publish(messages: OutboxRow[]): Promise<OutboxRow[]> {
    try {
      await this.publisher.publish(messages);
      return messages;
    } catch (error) {
      if (!(error instanceof MillraceError) || !REFUSALS.includes(error.kind)) throw error;
      const [only] = messages;
      if (only && messages.length === 1) return this.giveUp(only, error) ? messages : [];
      const settled: OutboxRow[] = [];
      for (const message of messages)
        if (!this.heldBack.has(message.destination))
          settled.push(...(await this.publish([message])));
      return settled;
    }
  }

  /** True if the broker will never take the message. A missing permission can still be granted. */
  private giveUp({ destination }: OutboxRow, refusal: MillraceError): boolean {
    const { log } = this.resources;
    if (refusal.kind === 'too-large' || refusal.kind === 'invalid') {
      log(`Dropped a message for ${destination}: ${describeError(refusal)}`);
      return true;
    }
    log(`The messages for ${destination} have to wait: ${describeError(refusal)}`);
    this.heldBack.set(destination, performance.now() + SWEEP_MS);
    return false;
  }
}
