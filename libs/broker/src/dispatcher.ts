import { setMaxListeners } from 'node:events';
import { describeError } from '@millrace/contracts';
import type { Delivery, Log } from './adapter.js';
import type { MessageHandler, SubscribeOptions } from './broker.js';
import { blamesMessage, describeFailure, isOutage } from './failures.js';
import { pause } from './pause.js';

/**
 * Runs one subscription's handler: at once and in arrival order, except that a message waits for
 * the one before it with the same key. A message ends acknowledged, or left for the broker to
 * deliver again, in which case those that wait behind it are left too.
 */
export class Dispatcher {
  private readonly draining = new AbortController();
  private readonly unsettled = new Set<Promise<void>>();
  private readonly lastOfKey = new Map<string, Promise<void>>();
  private inOutage = false;

  constructor(
    private readonly options: SubscribeOptions,
    private readonly handler: MessageHandler,
    private readonly log: Log,
  ) {}

  accept(delivery: Delivery): void {
    // Spring's producers choose a partition by a key, but do not send it.
    const key = delivery.message.key ?? (this.options.partitions ? '' : null);
    const before = key === null ? undefined : this.lastOfKey.get(key);
    const handled = before ? before.then(() => this.handle(delivery)) : this.handle(delivery);
    const settled = handled.then(() => {
      this.unsettled.delete(settled);
      if (key !== null && this.lastOfKey.get(key) === settled) this.lastOfKey.delete(key);
    });
    this.unsettled.add(settled);
    if (key !== null) this.lastOfKey.set(key, settled);
  }

  /** Starts no more attempts, and waits for those that are running. */
  async drain(): Promise<void> {
    this.draining.abort();
    await Promise.all(this.unsettled);
  }

  private async handle(delivery: Delivery): Promise<void> {
    let attemptsLeft = this.options.maxAttempts ?? 3;
    for (let round = 0; this.holds(delivery); round++) {
      try {
        await this.handler(delivery.message);
        this.inOutage = false;
        return delivery.acknowledge();
      } catch (error) {
        if (isOutage(error)) this.reportOutage(error);
        else if (blamesMessage(error) || --attemptsLeft <= 0) return this.giveUp(delivery, error);
      }
      await this.backOff(delivery, round);
    }
  }

  private async giveUp(delivery: Delivery, error: unknown): Promise<void> {
    const { destination, group } = this.options;
    const failure = describeFailure(error);
    if (group === undefined) {
      this.log(`A message from ${destination} was dropped: ${failure.reason}`);
      return delivery.acknowledge();
    }
    for (let round = 0; !delivery.revoked.aborted; round++) {
      try {
        await delivery.deadLetter(failure);
        this.log(`A message from ${destination} is a dead letter of ${group}: ${failure.reason}`);
        return delivery.acknowledge();
      } catch (refusal) {
        this.reportOutage(refusal);
      }
      await this.backOff(delivery, round);
      if (!this.holds(delivery)) return;
    }
  }

  private holds(delivery: Delivery): boolean {
    return !this.draining.signal.aborted && !delivery.revoked.aborted;
  }

  private backOff({ revoked }: Delivery, round: number): Promise<void> {
    const {
      backOffInitialInterval: first = 1_000,
      backOffMultiplier: multiplier = 2,
      backOffMaxInterval: longest = 10_000,
    } = this.options;
    // As many messages as the prefetch allows may be waiting on these.
    setMaxListeners(Infinity, this.draining.signal, revoked);
    return pause(Math.min(first * multiplier ** round, longest), this.draining.signal, revoked);
  }

  private reportOutage(error: unknown): void {
    if (this.inOutage) return;
    this.inOutage = true;
    this.log(`Messages from ${this.options.destination} have to wait: ${describeError(error)}`);
  }
}
