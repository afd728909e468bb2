import { Recent } from '../downloads/recent.js';
import { changeStamp, fileStats } from '../file-stats.js';

/** What was read from the file of each URI. Undefined for one that cannot be had, until it is tried again. */
export class ReadingCache<T> {
  private readonly readings = new Map<string, { stamp: string; value: Promise<T | undefined> }>();
  private readonly failures: Recent;

  constructor(
    retryAfter: number,
    private readonly read: (path: string) => Promise<T>,
  ) {
    this.failures = new Recent(retryAfter);
  }

  async get(uri: string, locate: () => Promise<string>): Promise<T | undefined> {
    if (this.failures.has(uri)) return undefined;
    const path = await locate().catch(() => this.failures.mark(uri));
    const stats = path && (await fileStats(path));
    if (!stats) return undefined;

    const stamp = `${path}:${changeStamp(stats)}`;
    if (this.failures.has(stamp)) return undefined;
    const known = this.readings.get(uri);
    if (known?.stamp === stamp) return known.value;
    const value = this.read(path).catch(() => {
      this.readings.delete(uri);
      this.failures.mark(stamp);
      return undefined;
    });
    this.readings.set(uri, { stamp, value });
    return value;
  }

  forget(uri: string): void {
    this.readings.delete(uri);
    this.failures.forget(uri);
  }
}
