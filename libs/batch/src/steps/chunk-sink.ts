import {
  type ExecutionContext,
  skipCount,
  type SkippedItem,
  type StepCounts,
} from '@millrace/batch-store';
import { describeError, MillraceError } from '@millrace/contracts';
import { callAfterwards, callInOrder, callInReverse } from '../jobs/listeners.js';
import { type Checkpoint, READER_POSITION, SCAN_OFFSET, WRITER_POSITION } from './checkpoints.js';
import type { ChunkListener } from './chunk-options.js';
import type { Chunk, Outcome } from './chunk-source.js';
import { type Faults, isSkip, Skip } from './faults.js';
import { AFTER_CHUNK, BEFORE_CHUNK } from './item-events.js';
import type { OpenWriter } from './items.js';
import type { StepRun } from './step-run.js';

/** A run of a chunk's outcomes that commit together. */
export interface Transaction<Out> {
  chunk: Chunk<Out>;
  /** The index after its last outcome. */
  end: number;
  items: Out[];
  skips: Skip[];
  filterCount: number;
  write: ReturnType<OpenWriter<Out>['stage']>;
  /** False if the writer could not even get the items ready, so that `write` only fails. */
  staged: boolean;
  /** Set if it was handed to the writer while the transaction before it was still under way. */
  queued?: { behind: Checkpoint; written: Promise<void> } | undefined;
}

/** Writes chunks, and counts and records each commit. */
export class ChunkSink<In, Out> {
  /** The checkpoint of the whole chunk that is being written, if the next may queue behind it. */
  private leading: Checkpoint | undefined;
  private lastCommitted: Checkpoint | undefined;
  private lastQueued: Promise<void> | undefined;
  /** The save of the last checkpoint, if the next chunk need not wait for it to be written. */
  saving: Promise<void> | undefined;

  constructor(
    private readonly writer: OpenWriter<Out>,
    private readonly listeners: ChunkListener<In, Out>[],
    private readonly faults: Faults,
    private readonly run: StepRun,
    /** True if only the processor changes the context, so that the next chunk may already have. */
    private readonly overlaps: boolean,
  ) {}

  stage(chunk: Chunk<Out>, start = 0, end = chunk.outcomes.length): Transaction<Out> {
    const items: Out[] = [];
    const skips: Skip[] = [];
    for (let index = start; index < end; index++) {
      const outcome = chunk.outcomes[index] as Outcome<Out>;
      if (isSkip(outcome)) skips.push(outcome);
      else if (outcome !== null) items.push(outcome);
    }
    let write: Transaction<Out>['write'];
    let staged = true;
    try {
      write = this.writer.stage(items);
    } catch (error) {
      staged = false;
      write = () => Promise.reject(error as Error);
    }
    return {
      chunk,
      end,
      items,
      skips,
      filterCount: end - start - items.length - skips.length,
      write,
      staged,
    };
  }

  /**
   * Hands the next chunk to the writer early, so that the target never waits for this process.
   * Chunks with skips take their turn, because their limit and their record depend on the order.
   */
  queue(next: Transaction<Out>): void {
    const behind = this.leading;
    if (!this.writer.queues || !behind || next.skips.length > 0 || next.chunk.failure) return;
    const readCount = behind.counts.readCount + next.chunk.readCount;
    const checkpoint = this.checkpointAfter(next, { ...behind.counts, readCount });
    const written = next.write(() => JSON.stringify(checkpoint), true);
    // Its outcome is looked at in its turn, unless the step has failed by then.
    this.lastQueued = written.catch(() => undefined);
    next.queued = { behind, written };
  }

  /** Starts writing before it first awaits, so that the caller can go on to read the next chunk. */
  async write(whole: Transaction<Out>): Promise<void> {
    const { chunk } = whole;
    this.run.counts.readCount += chunk.readCount;
    if (chunk.failure) {
      this.run.job.recorder.event('chunk', BEFORE_CHUNK);
      await this.rolledBack(chunk.failure.error);
      throw chunk.failure.error;
    }
    for (let attempt = 1; ; attempt++) {
      const failure = await this.attempt(whole);
      if (!failure) return;
      if (await this.faults.mayRetry(failure.error, 'write', attempt)) continue;
      this.requireSkippable(failure.error);
      return this.scan(chunk, failure.error);
    }
  }

  /** Finds the items to blame for a failed write, by writing each in a transaction of its own. */
  private async scan(chunk: Chunk<Out>, cause: unknown): Promise<void> {
    const { outcomes } = chunk;
    const places = outcomes.flatMap((item, at) => (item === null || isSkip(item) ? [] : at));
    if (places.length === 0) throw cause;
    let start = 0;
    for (const place of places) {
      const end = place === places.at(-1) ? outcomes.length : place + 1;
      const failure = await this.attempt(this.stage(chunk, start, end));
      if (failure) {
        this.requireSkippable(failure.error);
        outcomes[place] = new Skip('write', failure.error, outcomes[place]);
      } else start = end;
    }
    if (start === outcomes.length) return;
    const failure = await this.attempt(this.stage(chunk, start));
    if (failure) throw failure.error;
  }

  private requireSkippable(error: unknown): void {
    if (this.writer.blamesItems?.(error) === false) throw error;
    if (!this.faults.maySkip(error, 'write')) throw error;
  }

  /** Gives the writer's own error, which a retry or a scan may get past. Any other is thrown. */
  private async attempt(transaction: Transaction<Out>): Promise<{ error: unknown } | undefined> {
    const { items, skips } = transaction;
    const { recorder } = this.run.job;
    const listeners = items.length > 0 ? this.listeners : [];
    recorder.event('chunk', BEFORE_CHUNK);
    const excess = skips[this.faults.skipLimit - skipCount(this.run.counts)];
    if (excess) {
      await this.rolledBack(excess.error);
      throw tooManySkips(this.faults.skipLimit, excess.error);
    }
    if (listeners.length > 0) await callInOrder(listeners, (l) => l.beforeWrite?.(items));
    const checkpoint = this.checkpointAfter(transaction, this.run.counts);
    try {
      await this.commit(transaction, checkpoint);
    } catch (error) {
      // The retry or scan must not be taken for a write that follows the doomed one in the queue.
      await this.lastQueued;
      await callAfterwards(listeners, (listener) => listener.onWriteError?.(error, items));
      await this.rolledBack(error);
      return { error };
    }
    await this.committed(transaction, checkpoint);
    await callInReverse(listeners, (listener) => listener.afterWrite?.(items));
    for (const skip of skips) {
      await callInReverse(this.listeners, (l) => l.onSkip?.(skip as Skip & { item: In | Out }));
    }
    recorder.event('chunk', AFTER_CHUNK);
    await callInReverse(this.listeners, (listener) => listener.afterChunk?.(this.run.scope));
    return undefined;
  }

  private async commit(transaction: Transaction<Out>, checkpoint: Checkpoint): Promise<void> {
    const { queued, staged, skips, end, chunk } = transaction;
    transaction.queued = undefined;
    // A write that was queued behind a failed one has failed too, through no fault of its own.
    const written = queued && queued.behind === this.lastCommitted ? queued.written : undefined;
    this.leading =
      staged && skips.length === 0 && end === chunk.outcomes.length ? checkpoint : undefined;
    try {
      await (written ?? transaction.write(() => JSON.stringify(checkpoint)));
      this.lastCommitted = checkpoint;
    } finally {
      this.leading = undefined;
    }
  }

  private checkpointAfter(transaction: Transaction<Out>, before: StepCounts): Checkpoint {
    const stepExecutionId = this.run.execution.id;
    const counts = { ...before };
    counts.commitCount++;
    counts.writeCount += transaction.items.length;
    counts.filterCount += transaction.filterCount;
    const skipped = transaction.skips.map(({ phase, text, error }): SkippedItem => {
      counts[`${phase}SkipCount`]++;
      const reason = describeError(error).slice(0, 2500);
      return { stepExecutionId, ordinal: skipCount(counts), phase, item: text, reason };
    });
    return { stepExecutionId, counts, skipped, context: this.contextAfter(transaction) };
  }

  private contextAfter({ chunk, end }: Transaction<Out>): ExecutionContext {
    const whole = end === chunk.outcomes.length;
    return {
      ...(this.overlaps ? chunk.context : this.run.snapshot()),
      [READER_POSITION]: (whole ? chunk.to : chunk.from) ?? null,
      [SCAN_OFFSET]: whole ? undefined : end,
    };
  }

  private async committed(transaction: Transaction<Out>, checkpoint: Checkpoint): Promise<void> {
    const { recorder } = this.run.job;
    const keptByWriter = this.writer.checkpoint !== undefined;
    // A writer of the user's own may have changed the context as it wrote.
    const context = this.overlaps ? checkpoint.context : this.contextAfter(transaction);
    Object.assign(this.run.counts, checkpoint.counts);
    this.run.record({ ...context, [WRITER_POSITION]: this.writer.position?.() });
    recorder.skipped(checkpoint.skipped);
    // The writer's next checkpoint will not hold these skips, so the store must have them first.
    if (keptByWriter && checkpoint.skipped.length === 0) return recorder.saveSoon();
    if (!this.overlaps || !this.writer.rewinds) return recorder.save();
    const earlier = this.saving;
    this.saving = recorder.save();
    // Every later save fails with the same error.
    this.saving.catch(() => undefined);
    await earlier;
  }

  private rolledBack(error: unknown): Promise<void> {
    this.run.counts.rollbackCount++;
    return callAfterwards(this.listeners, (l) => l.onChunkError?.(error, this.run.scope));
  }
}

function tooManySkips(limit: number, cause: unknown): MillraceError {
  return new MillraceError('SKIP_LIMIT_EXCEEDED', {
    kind: 'unprocessable',
    message: `The skip limit of ${limit} is used up. ${describeError(cause)}`,
    cause,
  });
}
