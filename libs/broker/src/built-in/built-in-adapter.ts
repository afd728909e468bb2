import { describeError } from '@millrace/contracts';
import { type Database, messageQueue, type Queryable, type Session } from '@millrace/store';
import type { Subscription } from 'rxjs';
import {
  type Adapter,
  type ConsumeOptions,
  type Consumer,
  type Envelope,
  type Log,
  queuesOf,
} from '../adapter.js';
import type { DeadLetters, GroupName, GroupOptions } from '../broker.js';
import { pause } from '../pause.js';
import type { Membership } from './membership.js';
import { QueueReader } from './queue-reader.js';

const SWEEP_MS = 2_000;

/**
 * A queue in the store. Publishers use the pool. The consumers of a process share one session, so
 * when the process dies or freezes, PostgreSQL ends that session and the next sweep frees its
 * messages. No transaction is open while a handler runs.
 */
export class BuiltInAdapter implements Adapter {
  readonly dealsPartitions = false;
  readonly deadLetters: DeadLetters;
  private readonly readers = new Map<ConsumeOptions, Promise<QueueReader | undefined>>();
  private readonly active = new Map<ConsumeOptions, QueueReader>();
  private readonly wakeUps: Subscription;
  private readonly session: Session;
  private membership: Membership | undefined;
  private onJoined = (): void => {};

  private constructor(
    private readonly database: Database,
    private readonly log: Log,
  ) {
    const { pool, signals } = database;
    this.deadLetters = {
      list: async (of, limit) =>
        (await messageQueue.listDeadLetters(pool, of, limit)).map((letter) => ({
          destination: of.destination,
          ...letter,
        })),
      count: (of) => messageQueue.countDeadLetters(pool, of),
      replay: (of) => messageQueue.replayDeadLetters(pool, of),
      purge: (of) => messageQueue.purgeDeadLetters(pool, of),
    };
    this.wakeUps = signals.on(messageQueue.SIGNAL).subscribe((groupId) => this.wake(groupId));
    this.session = database.session((client, lost) => this.takePart(client, lost));
  }

  static open(database: Database, log: Log): Promise<BuiltInAdapter> {
    const adapter = new BuiltInAdapter(database, log);
    return new Promise((resolve) => (adapter.onJoined = () => resolve(adapter)));
  }

  get connected(): boolean {
    return this.membership?.lost.aborted === false;
  }

  publish(messages: Envelope[]): Promise<void> {
    return messageQueue.publish(this.database.pool, messages);
  }

  async declareGroup(name: GroupName & GroupOptions): Promise<void> {
    for (const queue of queuesOf(name)) await messageQueue.declareGroup(this.database.pool, queue);
  }

  deleteGroup(name: GroupName): Promise<void> {
    return messageQueue.deleteGroup(this.database.pool, name);
  }

  async consume(options: ConsumeOptions): Promise<Consumer> {
    const { readers, active } = this;
    await this.startReader(options);
    return {
      get listening() {
        return active.get(options)?.listening ?? false;
      },
      async close() {
        const reader = readers.get(options);
        readers.delete(options);
        await (await reader)?.close();
        active.delete(options);
      },
    };
  }

  async close(): Promise<void> {
    this.wakeUps.unsubscribe();
    await this.session.close();
  }

  private async takePart(session: Queryable, lost: AbortSignal): Promise<void> {
    const member = await messageQueue.join(session);
    // Rejecting ends the session, and a new one follows.
    await new Promise((resolve, abandon) => {
      this.membership = { session, member, lost, abandon };
      for (const options of this.readers.keys()) void this.startReader(options);
      this.onJoined();
      keepSweeping(this.membership).then(resolve, abandon);
    }).catch((error: unknown) => {
      if (!lost.aborted) this.log(`The built-in broker reconnects: ${describeError(error)}`);
      throw error;
    });
  }

  private async startReader(options: ConsumeOptions): Promise<void> {
    const membership = this.membership as Membership;
    const opened = QueueReader.open(membership, options).then(
      (reader) => {
        this.active.set(options, reader);
        reader.wake();
        return reader;
      },
      (error: unknown) => void membership.abandon(error),
    );
    this.readers.set(options, opened);
    await opened;
  }

  private wake(groupId: string | null): void {
    for (const reader of this.active.values()) {
      if (!groupId || reader.groupId === Number(groupId)) reader.wake();
    }
  }
}

async function keepSweeping({ session, member, lost }: Membership): Promise<void> {
  while (!lost.aborted) {
    await messageQueue.sweep(session, member);
    await pause(SWEEP_MS, lost);
  }
}
