import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Cluster, explain, statusOf } from './cluster.js';
import { MAIN_CONTAINER } from './names.js';

const PAUSE_MS = 2_000;
const LAST_TRIES = 5;
const [SPACE, NEWLINE] = [0x20, 0x0a];

/**
 * Takes the kubelet's timestamps off a log, and drops what an earlier request has delivered.
 * Times are microseconds.
 */
export class LogCursor {
  private stamp = '';
  /** Of the line that is being read, once its stamp is complete. */
  private lineTime: number | undefined;
  private toSkip = 0;
  private catchingUp = false;

  /** `bytesAtTime` of the lines with that very time have been delivered. */
  constructor(
    public time = 0,
    private bytesAtTime = Infinity,
  ) {}

  /** Begins a new reply. The result is the `sinceTime` to ask for, which has whole seconds only. */
  rewind(): string | undefined {
    this.stamp = '';
    this.lineTime = undefined;
    this.toSkip = this.bytesAtTime;
    this.catchingUp = this.time > 0;
    return this.time ? new Date(Math.floor(this.time / 1e6) * 1000).toISOString() : undefined;
  }

  take(bytes: Buffer): Buffer {
    const fresh: Buffer[] = [];
    for (let at = 0; at < bytes.length;) {
      const found = bytes.indexOf(this.lineTime === undefined ? SPACE : NEWLINE, at);
      const piece = bytes.subarray(at, found < 0 ? undefined : found + 1);
      at += piece.length;
      if (this.lineTime === undefined) {
        this.stamp += piece.toString('latin1');
        if (found >= 0) this.lineTime = this.timeOfStamp();
      } else {
        fresh.push(this.unseen(piece, this.lineTime));
        if (found >= 0) this.lineTime = undefined;
      }
    }
    return Buffer.concat(fresh);
  }

  private timeOfStamp(): number {
    const [, seconds, fraction = '', zone] =
      /^([^.]{19})(?:\.(\d+))?(\S+) $/.exec(this.stamp) ?? [];
    this.stamp = '';
    return (
      Date.parse(`${seconds}${zone}`) * 1000 + Number(fraction.padEnd(6, '0').slice(0, 6)) ||
      this.time
    );
  }

  /** Stdout and stderr are stamped apart, so a line may be older than the one before it. */
  private unseen(piece: Buffer, time: number): Buffer {
    if (time > this.time) [this.time, this.bytesAtTime, this.toSkip] = [time, 0, 0];
    if (time === this.time) this.catchingUp = false;
    const skipped = this.catchingUp ? piece.length : Math.min(this.toSkip, piece.length);
    if (!this.catchingUp) this.toSkip -= skipped;
    this.bytesAtTime += piece.length - skipped;
    return piece.subarray(skipped);
  }
}

export interface LogOrder {
  pod: string;
  cursor: LogCursor;
  write(bytes: Buffer): void;
  /** The container has ended, so its log is complete. */
  over: AbortSignal;
  closing: AbortSignal;
  /** Each request to such a node takes long to fail, so the log's end is asked for only once. */
  isNodeSilent?(): boolean;
}

/** Follows a log across broken connections. Resolves to why its end could not be read, if so. */
export async function followLog(cluster: Cluster, order: LogOrder): Promise<string | undefined> {
  const { over, closing } = order;
  const cutOff = new AbortController();
  // A node that has died never ends its reply.
  void once(over, 'abort').then(() => setTimeout(() => cutOff.abort(), PAUSE_MS).unref());
  let reachedEnd = false;
  while (!over.aborted && !closing.aborted) {
    const [read] = await Promise.allSettled([
      readLog(cluster, order, { follow: 'true' }, AbortSignal.any([closing, cutOff.signal])),
    ]);
    reachedEnd = read.status === 'fulfilled';
    await sleep(PAUSE_MS, null, { signal: AbortSignal.any([closing, over]) }).catch(() => null);
  }
  // A reply also ends when a proxy loses patience, so only one asked for after the end is sure.
  for (let tries = 1; !closing.aborted; tries++) {
    try {
      return void (await readLog(cluster, order, {}, closing));
    } catch (error) {
      const status = statusOf(error);
      const isFinal = status && ((status < 500 && status !== 429) || tries >= LAST_TRIES);
      if (isFinal || order.isNodeSilent?.() || (!status && tries >= LAST_TRIES * 6))
        return reachedEnd ? undefined : explain(error);
      await sleep(PAUSE_MS, null, { signal: closing }).catch(() => null);
    }
  }
  return undefined;
}

async function readLog(
  cluster: Cluster,
  { pod, cursor, write }: LogOrder,
  more: Record<string, string>,
  signal: AbortSignal,
): Promise<void> {
  const sinceTime = cursor.rewind();
  const query = {
    container: MAIN_CONTAINER,
    timestamps: 'true',
    ...(sinceTime && { sinceTime }),
    ...more,
  };
  for await (const bytes of await cluster.log(pod, query, signal)) write(cursor.take(bytes));
}
