import { setTimeout as sleep } from 'node:timers/promises';
import type { Reply } from './http.js';

const SHORTEST_PAUSE_MS = 1000;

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
    const waitMs = Number(headers['retry-after']) * 1000 || this.resetAt - Date.now();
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
