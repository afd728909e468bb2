import { Recent } from '../downloads/recent.js';
import { changeStamp, fileStats } from '../file-stats.js';
import type { Options } from './spring-metadata.js';

const NONE: Options = { all: [], visible: [] };

/** Options by the URI of their source. One that cannot be had has none, until it is tried again. */
export class OptionCache {
  private readonly readings = new Map<string, { stamp: string; options: Promise<Options> }>();
  private readonly failures: Recent;

  constructor(retryAfter: number) {
    this.failures = new Recent(retryAfter);
  }

  async get(uri: string, locate: () => Promise<string>): Promise<Options> {
    if (this.failures.has(uri)) return NONE;
    const path = await locate().catch(() => this.failures.mark(uri));
    const stats = path && (await fileStats(path));
    if (!stats) return NONE;

    const stamp = `${path}:${changeStamp(stats)}`;
    if (this.failures.has(stamp)) return NONE;
    const known = this.readings.get(uri);
    if (known?.stamp === stamp) return known.options;
    const options = import('./read-metadata.js')
      .then(({ readMetadata }) => readMetadata(path))
      .catch(() => {
        this.readings.delete(uri);
        this.failures.mark(stamp);
        return NONE;
      });
    this.readings.set(uri, { stamp, options });
    return options;
  }

  forget(uri: string): void {
    this.readings.delete(uri);
    this.failures.forget(uri);
  }
}
