import type { Reader, WriteFunction, Writer } from './items.js';
import type { Awaitable, StepListener, StepOptions, StepScope } from './step.js';

export type Phase = 'read' | 'process' | 'write';

export interface SkipPolicy {
  /** How many items one step execution may skip, in all phases together. */
  limit: number;
  /** Which errors allow a skip. By default all that an item can cause. */
  when?(error: unknown, phase: Phase): boolean;
}

export interface RetryPolicy {
  /** How often to try processing an item or writing a chunk, the first time included. */
  attempts: number;
  when?(error: unknown, phase: Phase): boolean;
  /** The wait before the second attempt. It doubles each time. */
  backoffMs?: number;
}

export interface ChunkListener<In, Out> extends StepListener {
  beforeChunk?(step: StepScope): Awaitable<void>;
  /** Called after the commit. */
  afterChunk?(step: StepScope): Awaitable<void>;
  /** Called after each rollback. */
  onChunkError?(error: unknown, step: StepScope): Awaitable<void>;
  afterRead?(item: In): Awaitable<void>;
  onReadError?(error: unknown): Awaitable<void>;
  beforeProcess?(item: In): Awaitable<void>;
  afterProcess?(item: In, result: Out | null): Awaitable<void>;
  onProcessError?(error: unknown, item: In): Awaitable<void>;
  beforeWrite?(items: Out[]): Awaitable<void>;
  afterWrite?(items: Out[]): Awaitable<void>;
  onWriteError?(error: unknown, items: Out[]): Awaitable<void>;
  /** Called once the skip is committed. A record that could not be read has no item. */
  onSkip?(skip: { phase: Phase; error: unknown; item?: In | Out }): Awaitable<void>;
}

export interface ChunkStepOptions<In, Out> extends StepOptions<
  ChunkListener<NoInfer<In>, NoInfer<Out>>
> {
  reader: Reader<In>;
  /** Turns an item into the one to write, or into null to filter it out. */
  process?: (item: In, step: StepScope) => Awaitable<Out | null>;
  writer: Writer<NoInfer<Out>> | WriteFunction<NoInfer<Out>>;
  /** Items to a commit: 1,000 unless set. */
  chunkSize?: number;
  skip?: SkipPolicy;
  retry?: RetryPolicy;
}
