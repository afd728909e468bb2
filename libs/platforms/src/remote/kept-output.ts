import { asyncScheduler, type Observable, ReplaySubject, throttleTime } from 'rxjs';
import type { Masker } from '../local/supervisor/masker.js';
import type { OutputChunk } from '../platform.js';

const ANNOUNCE_MS = 100;

/** The output of a task that runs elsewhere: masked, and cut to its first and last half past a limit. */
export class KeptOutput {
  private readonly growth = new ReplaySubject<void>(1);
  readonly grew: Observable<void> = this.growth.pipe(
    throttleTime(ANNOUNCE_MS, asyncScheduler, { leading: true, trailing: true }),
  );
  private readonly head: OutputChunk[] = [];
  private readonly tail: OutputChunk[] = [];
  private readonly headSize: number;
  private size = 0;

  constructor(
    private readonly limit: number,
    private readonly masker: Masker,
  ) {
    this.headSize = Math.floor(limit / 2);
  }

  write(bytes: Buffer): void {
    this.keep(this.masker.push(bytes));
  }

  end(): void {
    this.keep(this.masker.end());
    this.growth.complete();
  }

  read(fromOffset: number): OutputChunk[] {
    return [
      ...joinedFrom(this.head, fromOffset),
      ...joinedFrom(this.tail, Math.max(fromOffset, this.tailStart)),
    ];
  }

  private get tailStart(): number {
    return this.size - (this.limit - this.headSize);
  }

  private keep(bytes: Buffer): void {
    if (bytes.length === 0) return;
    const room = Math.max(0, this.headSize - this.size);
    if (room > 0) this.head.push({ offset: this.size, bytes: bytes.subarray(0, room) });
    if (room < bytes.length)
      this.tail.push({ offset: this.size + room, bytes: bytes.subarray(room) });
    this.size += bytes.length;
    while (this.tail[0] && endOf(this.tail[0]) <= this.tailStart) this.tail.shift();
    this.growth.next();
  }
}

function endOf({ offset, bytes }: OutputChunk): number {
  return offset + bytes.length;
}

/** Adjoining chunks as one, since each chunk costs the store a statement. */
function joinedFrom(chunks: OutputChunk[], fromOffset: number): OutputChunk[] {
  const wanted = chunks.slice(chunks.findLastIndex((chunk) => endOf(chunk) <= fromOffset) + 1);
  if (!wanted[0]) return [];
  const offset = Math.max(fromOffset, wanted[0].offset);
  const all = Buffer.concat(wanted.map(({ bytes }) => bytes));
  return [{ offset, bytes: all.subarray(offset - wanted[0].offset) }];
}
