import { closeSync, openSync, readSync, rmSync, statSync, writeSync } from 'node:fs';
import { errorCode } from '@millrace/contracts';
import type { OutputChunk } from '../platform.js';
import type { OutputExtent } from './protocol.js';

// Output is cut into numbered segments of half the limit. The first and the two newest are kept,
// which always covers the head and the tail in at most one and a half times the limit.
function segmentSize(limit: number): number {
  return Math.max(1, Math.ceil(limit / 2));
}

function lossNote(bytes: number): Buffer {
  return Buffer.from(`\n[millrace: ${bytes} bytes of output could not be written to disk]\n`);
}

/** Writes an attempt's output to the files `<prefix>.<segment>`. */
export class OutputWriter implements OutputExtent {
  size = 0;
  unwritten = 0;
  private fd: number | null = null;

  constructor(
    private readonly prefix: string,
    readonly limit: number,
  ) {}

  /** Continues after the segments that an earlier supervisor wrote. */
  resume(segments: number[]): void {
    if (segments.length === 0) return;
    const last = Math.max(...segments);
    this.size = last * segmentSize(this.limit) + statSync(`${this.prefix}.${last}`).size;
  }

  /** Never throws: what a full disk refuses is left out, and owned up to when there is room. */
  write(bytes: Buffer): void {
    if (this.unwritten > 0) {
      if (this.append(lossNote(this.unwritten)) === 0) this.unwritten = 0;
    }
    this.unwritten += this.unwritten > 0 ? bytes.length : this.append(bytes);
  }

  close(): void {
    const { fd } = this;
    this.fd = null;
    if (fd !== null) closeSync(fd);
  }

  remove(): void {
    if (this.size === 0) return;
    const last = Math.floor((this.size - 1) / segmentSize(this.limit));
    for (const segment of new Set([0, Math.max(0, last - 1), last])) {
      rmSync(`${this.prefix}.${segment}`, { force: true });
    }
  }

  /** Returns how many bytes could not be written. */
  private append(bytes: Buffer): number {
    const capacity = segmentSize(this.limit);
    let done = 0;
    try {
      while (done < bytes.length) {
        this.fd ??= this.openSegment(Math.floor(this.size / capacity));
        const room = capacity - (this.size % capacity);
        const written = writeSync(this.fd, bytes, done, Math.min(room, bytes.length - done));
        done += written;
        this.size += written;
        if (written === room) this.close();
      }
      return 0;
    } catch {
      return bytes.length - done;
    }
  }

  private openSegment(segment: number): number {
    if (segment > 2) rmSync(`${this.prefix}.${segment - 2}`, { force: true });
    return openSync(`${this.prefix}.${segment}`, 'a', 0o600);
  }
}

function readSegment(path: string, position: number, length: number): Buffer {
  let fd: number | undefined;
  try {
    fd = openSync(path, 'r');
    const bytes = Buffer.allocUnsafe(length);
    return bytes.subarray(0, readSync(fd, bytes, 0, length, position));
  } catch (error) {
    // The task has written on since its size was reported, and the cap has dropped this part.
    if (errorCode(error) === 'ENOENT') return Buffer.alloc(0);
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

export function readOutput(
  prefix: string,
  { size, limit, lost }: OutputExtent,
  fromOffset: number,
): OutputChunk[] {
  const capacity = segmentSize(limit);
  const tailStart = size - (limit - capacity);
  const chunks: OutputChunk[] = [];
  for (let offset = fromOffset; ;) {
    if (offset >= capacity) offset = Math.max(offset, tailStart);
    if (offset >= size) break;
    const segment = Math.floor(offset / capacity);
    const end = Math.min(size, (segment + 1) * capacity);
    const bytes = readSegment(`${prefix}.${segment}`, offset % capacity, end - offset);
    if (bytes.length > 0) chunks.push({ offset, bytes });
    offset = end;
  }
  if (lost && fromOffset <= size) chunks.push({ offset: size, bytes: lossNote(lost) });
  return chunks;
}
