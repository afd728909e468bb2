import { describeError } from '@millrace/contracts';
import type { Observable, Subscription } from 'rxjs';
import type { Log } from './resources.js';

const RETRY_MS = 500;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface LoopOptions {
  /** Completes the sentence "Cannot …" in the log. */
  purpose: string;
  log: Log;
  /** Also wakes this often, to repair what a missed wake-up left. */
  sweepMs?: number;
}

/**
 * Runs a piece of work each time it is woken, never twice at once. Wake-ups that arrive during a
 * turn share the next one, which is how work gathers into sets under load without any delay when
 * idle. A turn that fails is repeated.
 */
export class Loop {
  private turning: Promise<void> | undefined;
  private due = false;
  private stopped = false;
  private alarm: { at: number; timer: NodeJS.Timeout } | undefined;
  private lastFailure: string | undefined;
  private readonly subscriptions: Subscription[] = [];

  constructor(
    private readonly options: LoopOptions,
    private readonly turn: () => Promise<void>,
  ) {}

  wake(): void {
    if (this.stopped) return;
    this.due = true;
    this.turning ??= this.run();
  }

  wakeOn(events: Observable<unknown>): void {
    this.subscriptions.push(events.subscribe(() => this.wake()));
  }

  /** Wakes within this time. Only the earliest alarm is kept, so each turn sets the next it needs. */
  wakeIn(ms: number): void {
    const at = performance.now() + ms;
    if (this.stopped || (this.alarm && this.alarm.at <= at)) return;
    clearTimeout(this.alarm?.timer);
    const timer = setTimeout(
      () => {
        this.alarm = undefined;
        this.wake();
      },
      // Node warns of a negative delay.
      Math.min(Math.max(ms, 0), LONGEST_TIMER_MS),
    );
    this.alarm = { at, timer };
  }

  /** Lets the turns that are already due finish. */
  async stop(): Promise<void> {
    this.stopped = true;
    clearTimeout(this.alarm?.timer);
    for (const subscription of this.subscriptions) subscription.unsubscribe();
    await this.turning;
  }

  private async run(): Promise<void> {
    while (this.due) {
      await new Promise(setImmediate);
      this.due = false;
      try {
        await this.turn();
        this.lastFailure = undefined;
        if (this.options.sweepMs) this.wakeIn(this.options.sweepMs);
      } catch (error) {
        this.report(error);
        this.wakeIn(RETRY_MS);
      }
    }
    this.turning = undefined;
  }

  private report(error: unknown): void {
    const failure = describeError(error);
    if (failure !== this.lastFailure)
      this.options.log(`Cannot ${this.options.purpose}, and will keep trying: ${failure}`);
    this.lastFailure = failure;
  }
}
