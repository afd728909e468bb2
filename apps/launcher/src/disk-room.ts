import { statfsSync } from 'node:fs';
import type { Log } from '@millrace/service';

/** Enough for the records of a few hundred attempts. */
const LEAST_FREE_BYTES = 1024 * 1024;

/** A launcher with a full disk fails each start at once, so it would take and fail the whole queue. */
export class DiskRoom {
  private wasFull = false;

  constructor(
    private readonly directory: string,
    private readonly log: Log,
  ) {}

  /** Looks now, and logs each change. */
  isFull(): boolean {
    const isFull = freeBytes(this.directory) < LEAST_FREE_BYTES;
    if (isFull !== this.wasFull) {
      this.log(
        isFull
          ? `The disk of ${this.directory} is full. This launcher takes no tasks until it has room.`
          : `The disk of ${this.directory} has room again.`,
      );
    }
    return (this.wasFull = isFull);
  }
}

function freeBytes(directory: string): number {
  try {
    const { blocks, bavail, bsize } = statfsSync(directory);
    // A file system without a size, such as ramfs, reports no blocks at all.
    return blocks === 0 ? Infinity : bavail * bsize;
  } catch {
    // Results must still be recorded, and a start will say what is wrong with the folder.
    return Infinity;
  }
}
