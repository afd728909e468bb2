import { setTimeout as sleep } from 'node:timers/promises';
import { ItemError } from '../errors.js';
import { instanceTest } from '../values.js';
import type { Phase, RetryPolicy, SkipPolicy } from './chunk-options.js';

const LONGEST_BACKOFF_MS = 60_000;
const LONGEST_KEPT_TEXT = 10_000;

/** Stands in a chunk for an item that is left out because of an error. */
export class Skip {
  constructor(
    readonly phase: Phase,
    readonly error: unknown,
    readonly item?: unknown,
  ) {}

  /** The item as JSON, or the text that could not be read. */
  get text(): string | null {
    if (this.phase !== 'read') return itemAsJson(this.item).slice(0, LONGEST_KEPT_TEXT);
    return (this.error as ItemError).record?.slice(0, LONGEST_KEPT_TEXT) ?? null;
  }
}

export const isSkip = instanceTest<Skip>(Skip);

export function itemAsJson(item: unknown): string {
  try {
    return JSON.stringify(item, (_, value) => (typeof value === 'bigint' ? `${value}` : value));
  } catch {
    // An item with a cycle has no JSON, which is no reason to fail its skip.
    return JSON.stringify(String(item));
  }
}

export class Faults {
  constructor(
    private readonly policies: { skip?: SkipPolicy; retry?: RetryPolicy },
    private readonly signal: AbortSignal,
  ) {}

  get skipLimit(): number {
    return this.policies.skip?.limit ?? 0;
  }

  maySkip(error: unknown, phase: Phase): boolean {
    if (this.skipLimit === 0) return false;
    if (phase === 'read' && !(error instanceof ItemError)) return false;
    // The stop itself may have caused this error, and the item is then not to blame.
    if (phase !== 'read') this.signal.throwIfAborted();
    return this.policies.skip?.when?.(error, phase) ?? true;
  }

  /** Waits out the backoff and gives true, if another attempt is due after this many. */
  async mayRetry(error: unknown, phase: Phase, attemptsMade: number): Promise<boolean> {
    const { attempts = 1, when, backoffMs = 0 } = this.policies.retry ?? {};
    if (attemptsMade >= attempts || when?.(error, phase) === false) return false;
    const wait = Math.min(backoffMs * 2 ** (attemptsMade - 1), LONGEST_BACKOFF_MS);
    await sleep(wait || 0, null, { signal: this.signal });
    return true;
  }
}
