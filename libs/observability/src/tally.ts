import { isFinal, type TaskEvent } from '@millrace/contracts';
import { Loop, type Resources } from '@millrace/service';
import { addToTotals, type Queryable, readTotals } from '@millrace/store';
import { labelled } from './series.js';
import { type TypedEnd, TypeTotals } from './type-totals.js';

const FLUSH_MS = 1000;

/** Upper bounds in seconds, from a brief script to a job that runs all night. */
export const BUCKETS = [0.01, 0.1, 1, 10, 60, 300, 1800, 3600, 14_400, Infinity];

export function bucketSeries(histogram: string, bound: number): string {
  return labelled(`${histogram}_bucket`, { le: bound === Infinity ? '+Inf' : String(bound) });
}

export interface StepCounts {
  endTime: unknown;
  readCount: number;
  writeCount: number;
  skipCount: number;
}

/** Counts what events tell, and adds it to the totals in the store. A crash loses a second's counts. */
export class Tally {
  private increments = new Map<string, number>();
  private readonly typedEnds: TypedEnd[] = [];
  private typeTotals?: TypeTotals;
  private readonly loop: Loop;

  constructor({ database, log }: Pick<Resources, 'database' | 'log'>) {
    this.loop = new Loop({ purpose: 'store metrics', log }, async () => {
      if (this.typedEnds.length > 0) await this.countByType(database.pool);
      const taken = this.increments;
      this.increments = new Map();
      try {
        if (taken.size > 0) await addToTotals(database.pool, taken);
      } catch (error) {
        for (const [series, amount] of taken) this.add(series, amount);
        throw error;
      }
    });
  }

  countTask({ type, state, attempt, createTime, startTime, endTime }: TaskEvent): void {
    if (state === 'queued')
      this.add(attempt === 1 ? 'millrace_launches_total' : 'millrace_retries_total', 1);
    if (state === 'running' && attempt === 1)
      this.observe('millrace_queue_wait_seconds', createTime, startTime);
    if (!isFinal(state)) return;
    this.add(labelled('millrace_executions_total', { state }), 1);
    this.observe('millrace_execution_duration_seconds', startTime, endTime);
    if (type)
      this.typedEnds.push({ type, state, seconds: secondsBetween(startTime, endTime) ?? 0 });
  }

  countStep({ endTime, readCount, writeCount, skipCount }: StepCounts): void {
    if (!endTime) return;
    for (const [kind, count] of Object.entries({
      read: readCount,
      written: writeCount,
      skipped: skipCount,
    })) {
      // Any batch app can publish this event, and a total must never fall.
      if (Number.isSafeInteger(count) && count > 0)
        this.add(labelled('millrace_batch_items_total', { kind }), count);
    }
  }

  close(): Promise<void> {
    this.loop.wake();
    return this.loop.stop();
  }

  private async countByType(db: Queryable): Promise<void> {
    this.typeTotals ??= new TypeTotals((await readTotals(db)).keys());
    for (const end of this.typedEnds.splice(0))
      for (const [series, amount] of this.typeTotals.incrementsFor(end)) this.add(series, amount);
  }

  private observe(histogram: string, from: string | null, to: string | null): void {
    const seconds = secondsBetween(from, to);
    if (seconds === undefined) return;
    this.add(`${histogram}_sum`, seconds);
    this.add(bucketSeries(histogram, BUCKETS.find((bound) => seconds <= bound) ?? Infinity), 1);
  }

  private add(series: string, amount: number): void {
    this.increments.set(series, (this.increments.get(series) ?? 0) + amount);
    this.loop.wakeIn(FLUSH_MS);
  }
}

function secondsBetween(from: string | null, to: string | null): number | undefined {
  return from && to ? Math.max(Date.parse(to) - Date.parse(from), 0) / 1000 : undefined;
}
