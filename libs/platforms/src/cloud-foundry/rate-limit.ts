import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from './http.js';

const SHORTEST_PAUSE_MS = 1000;
const LONGEST_DELAY_MS = 365 * 86_400_000;

/** What the Cloud Controller has said of the requests that this user has left. */
export class RateLimit {
  private remaining = Infinity;
  private resetAt = 0;
  private pausedUntil = 0;

  note({ status, headers }: Reply): void {
    const remaining = headers['x-ratelimit-remaining'];
    if (remaining !== undefined) {
      this.remaining = Number(remaining);
      this.resetAt = Number(headers['x-ratelimit-reset']) * 1000;
    }
    if (status !== 429) return;
    // The limit on calls to service brokers has no reset, as it counts those in progress.
    const waitMs =
      retryAfterMs(headers['retry-after']) || (remaining === '0' ? this.resetAt - Date.now() : 0);
    this.pausedUntil = Date.now() + Math.max(SHORTEST_PAUSE_MS, waitMs || 0);
  }

  async whenAllowed(signal: AbortSignal): Promise<void> {
    while (Date.now() < this.pausedUntil)
      await sleep(this.pausedUntil - Date.now(), null, { signal });
  }

  /** The time between polls at which they use half of what is left. The rest is for launches. */
  get pollSpacingMs(): number {
    // The count is rounded down to a tenth of the limit, so 0 does not mean that none is left.
    return Math.min(60_000, (2 * (this.resetAt - Date.now())) / Math.max(1, this.remaining) || 0);
  }
}

/** Some versions of the Cloud Controller give the reset's Unix time, where HTTP asks for a delay. */
function retryAfterMs(written: Reply['headers'][string]): number {
  const ms = Number(written) * 1000;
  return ms > LONGEST_DELAY_MS ? ms - Date.now() : ms;
}
