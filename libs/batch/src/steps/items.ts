import type { ItemError } from '../errors.js';
import type { Awaitable, StepScope } from './step.js';

export interface Reader<Item> {
  /** `position` is what `position()` gave at the checkpoint being resumed, or else undefined. */
  open(position: unknown, step: StepScope): Awaitable<OpenReader<Item>>;
}

export interface OpenReader<Item> {
  /** The next `limit` records, or fewer at the end. An error thrown here always fails the step. */
  read(limit: number): Awaitable<(Item | ItemError)[]>;
  /** JSON that says where the next record is. */
  position(): unknown;
  close?(): Awaitable<void>;
}

export interface WriterStart {
  step: StepScope;
  /** Names the work across restarts. The step's execution id rises with each of them. */
  lineage: string;
  /** What `position()` gave at the store's checkpoint, if there is one. */
  position: unknown;
}

export interface Writer<Item> {
  open(start: WriterStart): Promise<OpenWriter<Item>>;
}

export interface OpenWriter<Item> {
  /**
   * Gets items ready without any effect, possibly while earlier ones are being written. The function
   * returned writes all of them durably, or none. It is called again for a retry.
   */
  stage: (items: Item[]) => (checkpoint: () => string, queued?: boolean) => Promise<void>;
  /** Present if the writer commits each checkpoint along with its items: the last one it has, or null. */
  readonly checkpoint?: string | null;
  /** True if it takes `queued` writes: one that commits only if the last does, and need not wait for it. */
  readonly queues?: boolean;
  /** JSON for the store's checkpoint, if the writer needs it to resume. */
  position?(): unknown;
  /** True if it undoes all that it wrote after the position it resumes at, and so may run ahead. */
  readonly rewinds?: boolean;
  /** False for an error that no item caused, and that skipping items would only hide. */
  blamesItems?(error: unknown): boolean;
  /** Called once the store has the position of the open writer. */
  begin?(): Promise<void>;
  /** Called when every item is written. */
  finish?(): Promise<void>;
  /** `completed` is true once the store knows that the step will never be resumed. */
  close?(completed: boolean): Promise<void>;
}

/** Your own writer. It may see a chunk again after a crash or an error, so it is at least once. */
export type WriteFunction<Item> = (items: Item[], step: StepScope) => unknown;
