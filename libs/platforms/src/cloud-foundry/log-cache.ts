import type { Foundation } from './foundation.js';

const PAGE_SIZE = 1000;
/** Lines reach the cache a little late, so the latest are read until they have had this long. */
const SETTLE_MS = 5000;

interface Envelope {
  timestamp: string;
  tags?: { source_type?: string };
  log?: { payload?: string };
}

/** Follows the lines of one source, such as a task, within an app's log. Times are nanoseconds. */
export class LogCursor {
  private readonly marks: { at: number; time: bigint }[] = [];

  /** It takes the lines after `last`. */
  constructor(
    readonly sourceType: string,
    private last: bigint,
    private readonly onLine: (line: Buffer, time: bigint) => void,
    private settled = last,
  ) {}

  /** A source's own lines arrive in order, but a busy neighbour's can overtake them. */
  get from(): bigint {
    while (this.marks[0] && this.marks[0].at < Date.now() - SETTLE_MS) {
      this.settled = this.marks[0].time;
      this.marks.shift();
    }
    return (this.last > this.settled ? this.last : this.settled) + 1n;
  }

  take(line: Buffer, time: bigint): void {
    if (time <= this.last) return;
    this.last = time;
    this.onLine(line, time);
  }

  /** The app's log has been read up to here. */
  reached(time: bigint): void {
    this.marks.push({ at: Date.now(), time });
  }
}

/** One read of an app's log serves all its cursors. */
export async function readLog(
  foundation: Foundation,
  app: string,
  cursors: LogCursor[],
): Promise<void> {
  const bySource = new Map(cursors.map((cursor) => [cursor.sourceType, cursor]));
  const start = cursors.map(({ from }) => from).reduce((a, b) => (a < b ? a : b));
  let reached = start - 1n;
  for (;;) {
    const query = `start_time=${reached + 1n}&envelope_types=LOG&limit=${PAGE_SIZE}`;
    const { envelopes } = await foundation.readLogCache<{ envelopes?: { batch?: Envelope[] } }>(
      `/api/v1/read/${app}?${query}`,
    );
    const batch = envelopes?.batch ?? [];
    for (const { timestamp, tags, log } of batch) {
      reached = BigInt(timestamp);
      const line = Buffer.from(log?.payload ?? '', 'base64');
      bySource.get(tags?.source_type ?? '')?.take(line, reached);
    }
    if (batch.length < PAGE_SIZE) break;
  }
  for (const cursor of cursors) cursor.reached(reached);
}
