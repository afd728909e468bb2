import { setImmediate as nextTurn } from 'node:timers/promises';
import { messageQueue } from '@millrace/store';
import type { ConsumeOptions } from '../adapter.js';
import type { Membership } from './membership.js';

/** Reads one group during one membership. A single statement acknowledges and claims. */
export class QueueReader {
  private readonly held = new Set<number>();
  private handled: number[] = [];
  private wanted = false;
  private closed = false;
  private reading: Promise<void> | undefined;

  private constructor(
    private readonly membership: Membership,
    private readonly options: ConsumeOptions,
    private readonly seat: messageQueue.Seat,
  ) {}

  static async open(membership: Membership, options: ConsumeOptions): Promise<QueueReader> {
    const { session, member } = membership;
    const { destination, group, partition } = options;
    const groupId = await (group === undefined
      ? messageQueue.addListener(session, destination, member)
      : messageQueue.declareGroup(session, { destination, group, partition }));
    return new QueueReader(membership, options, { groupId, member });
  }

  get groupId(): number {
    return this.seat.groupId;
  }

  get listening(): boolean {
    return !this.closed && !this.membership.lost.aborted;
  }

  wake(): void {
    this.wanted = true;
    if (this.listening) this.reading ??= this.read().catch(this.membership.abandon);
  }

  async close(): Promise<void> {
    this.closed = true;
    await this.reading;
    if (!this.membership.lost.aborted) await this.leave().catch(this.membership.abandon);
  }

  private async read(): Promise<void> {
    do {
      // Handlers that end together are acknowledged together.
      await nextTurn();
      this.wanted = false;
      const room = this.options.prefetch - this.held.size;
      if (room === 0) continue;
      const { session } = this.membership;
      const claimed = await messageQueue.advance(session, this.seat, this.handled.splice(0), room);
      for (const message of claimed) this.deliver(message);
    } while (this.wanted && this.listening);
    this.reading = undefined;
  }

  private deliver({ id, ...content }: messageQueue.Content & { id: number }): void {
    const { session, lost } = this.membership;
    this.held.add(id);
    this.options.deliver({
      message: { destination: this.options.destination, ...content, identity: `built-in:${id}` },
      revoked: lost,
      acknowledge: () => {
        this.held.delete(id);
        this.handled.push(id);
        this.wake();
      },
      deadLetter: ({ reason }) => messageQueue.deadLetter(session, this.groupId, id, reason),
    });
  }

  private async leave(): Promise<void> {
    const { session } = this.membership;
    if (this.options.group === undefined) return messageQueue.removeListener(session, this.groupId);
    await messageQueue.advance(session, this.seat, this.handled, 0);
    await messageQueue.release(session, this.groupId, [...this.held]);
  }
}
