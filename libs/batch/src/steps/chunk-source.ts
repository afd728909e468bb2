import type { ExecutionContext } from '@millrace/batch-store';
import { invalid, ItemError } from '../errors.js';
import { callInOrder, callInReverse } from '../jobs/listeners.js';
import { instanceTest } from '../values.js';
import type { ChunkListener, ChunkStepOptions } from './chunk-options.js';
import { type Faults, isSkip, Skip } from './faults.js';
import type { OpenReader } from './items.js';
import type { StepRun } from './step-run.js';

const isItemError = instanceTest<ItemError>(ItemError);
const MOST_READ_SKIPS_IN_A_CHUNK = 100;

/** One entry for each record read: the item to write, null if it was filtered out, or its skip. */
export type Outcome<Out> = Out | null | Skip;

export interface Chunk<Out> {
  outcomes: Outcome<Out>[];
  readCount: number;
  /** The reader's positions before and after the chunk. */
  from: unknown;
  to?: unknown;
  /** The step's context once the chunk was processed. */
  context?: ExecutionContext;
  last: boolean;
  /** Set if reading or processing failed for good. */
  failure?: { error: unknown };
}

/** Reads and processes chunks. It counts and records nothing, so it can run ahead of the writer. */
export class ChunkSource<In, Out> {
  /** True until the processor gives a promise, after which it may depend on what has been written. */
  isSelfContained = true;
  private readonly itemListeners: ChunkListener<In, Out>[];

  constructor(
    private readonly reader: OpenReader<In>,
    private readonly options: Pick<ChunkStepOptions<In, Out>, 'process'> & { chunkSize: number },
    private readonly listeners: ChunkListener<In, Out>[],
    private readonly faults: Faults,
    private readonly run: StepRun,
  ) {
    this.itemListeners = listeners.filter((l) => l.afterRead ?? l.beforeProcess ?? l.afterProcess);
  }

  /** Passes over records that an earlier execution wrote one by one. */
  async discard(count: number): Promise<void> {
    if (count > 0) await this.reader.read(count);
  }

  async next(): Promise<Chunk<Out>> {
    const chunk: Chunk<Out> = { outcomes: [], readCount: 0, from: undefined, last: false };
    try {
      await callInOrder(this.listeners, (listener) => listener.beforeChunk?.(this.run.scope));
      chunk.from = this.reader.position();
      const records = await this.read(chunk);
      chunk.to = this.reader.position();
      chunk.outcomes = await this.process(records);
      chunk.context = this.run.snapshot();
    } catch (error) {
      chunk.failure = { error };
    }
    return chunk;
  }

  private async read(chunk: Chunk<Out>): Promise<(In | Skip)[]> {
    const records: (In | Skip)[] = [];
    try {
      let wanted = this.options.chunkSize;
      while (wanted > 0 && !chunk.last) {
        const batch = await this.reader.read(wanted);
        chunk.last = batch.length < wanted;
        for (const record of batch) {
          if (isItemError(record)) {
            if (!this.faults.maySkip(record, 'read')) throw record;
            await callInReverse(this.listeners, (listener) => listener.onReadError?.(record));
            records.push(new Skip('read', record));
            continue;
          }
          chunk.readCount++;
          records.push(record);
          if (this.itemListeners.length > 0) {
            await callInReverse(this.itemListeners, (listener) => listener.afterRead?.(record));
          }
        }
        const tooManySkips = records.length - chunk.readCount >= MOST_READ_SKIPS_IN_A_CHUNK;
        wanted = tooManySkips ? 0 : this.options.chunkSize - chunk.readCount;
      }
      return records;
    } catch (error) {
      await callInReverse(this.listeners, (listener) => listener.onReadError?.(error));
      throw error;
    }
  }

  private async process(records: (In | Skip)[]): Promise<Outcome<Out>[]> {
    const { process } = this.options;
    if (!process) return records as unknown as Outcome<Out>[];
    const { scope } = this.run;
    const listened = this.itemListeners.length > 0;
    const outcomes: Outcome<Out>[] = [];
    // An await for each item would cost more than most processors do, so only promises get one.
    for (const item of records) {
      if (isSkip(item)) {
        outcomes.push(item);
        continue;
      }
      if (listened) await callInOrder(this.itemListeners, (l) => l.beforeProcess?.(item));
      let outcome: Outcome<Out>;
      for (let attempt = 1; ; attempt++) {
        try {
          const result = process(item, scope);
          if (isPromise(result)) this.isSelfContained = false;
          outcome = isPromise(result) ? await result : result;
          break;
        } catch (error) {
          await callInReverse(this.listeners, (l) => l.onProcessError?.(error, item));
          if (await this.faults.mayRetry(error, 'process', attempt)) continue;
          if (!this.faults.maySkip(error, 'process')) throw error;
          outcome = new Skip('process', error, item);
          break;
        }
      }
      if (outcome === undefined) throw returnedNothing(scope.name);
      if (listened && !isSkip(outcome)) {
        const result = outcome;
        await callInReverse(this.itemListeners, (l) => l.afterProcess?.(item, result));
      }
      outcomes.push(outcome);
    }
    return outcomes;
  }
}

function isPromise<T>(value: T | PromiseLike<T>): value is PromiseLike<T> {
  return typeof (value as PromiseLike<T> | null)?.then === 'function';
}

function returnedNothing(stepName: string): Error {
  return invalid(
    'INVALID_JOB',
    `The processor of step "${stepName}" returned nothing.`,
    'Return the item to write, or null to filter it out.',
  );
}
