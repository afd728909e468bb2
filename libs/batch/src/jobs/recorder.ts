import type {
  BatchDestinations,
  BatchEventKind,
  JobUpdate,
  SkippedItem,
  StepUpdate,
} from '@millrace/batch-store';
import { describeError } from '@millrace/contracts';
import type { Changes, JobStore } from '../stores/job-store.js';

const HEARTBEAT_MS = 1_000;
const PROGRESS_MS = 100;
const MOST_WAITING_EVENTS = 10_000;

export const STOPPED_ON_REQUEST = 'The job was stopped on request.';

/**
 * Collects what a running job has to record, and saves it in order. Every save, the heartbeat's
 * too, also learns whether the job was asked to stop, and fails if the job has lost its right to run.
 */
export class Recorder {
  private readonly stopping = new AbortController();
  private readonly heartbeat = setInterval(() => this.saveInBackground(), HEARTBEAT_MS).unref();
  private waiting = nothing();
  /** Once rejected it stays so: nothing may be recorded after a gap. */
  private saved = Promise.resolve();
  private savesUnderWay = 0;
  private lastSaveAt = 0;

  constructor(
    private readonly store: Pick<JobStore, 'save'>,
    private readonly jobExecutionId: number,
    readonly destinations: BatchDestinations,
  ) {}

  get signal(): AbortSignal {
    return this.stopping.signal;
  }

  stop(reason: unknown): void {
    this.stopping.abort(reason);
  }

  /** Passes on an outside request to stop, for as long as the work runs. */
  async heeding<T>(signal: AbortSignal | undefined, work: () => Promise<T>): Promise<T> {
    const stop = (): void => this.stop(signal?.reason);
    if (signal?.aborted) stop();
    signal?.addEventListener('abort', stop);
    return work().finally(() => signal?.removeEventListener('abort', stop));
  }

  job(update: Omit<JobUpdate, 'id'>): void {
    this.waiting.job = { ...this.waiting.job, ...update, id: this.jobExecutionId };
  }

  step(update: StepUpdate): void {
    const earlier = this.waiting.steps.find(({ id }) => id === update.id);
    if (earlier) Object.assign(earlier, update);
    else this.waiting.steps.push({ ...update });
  }

  skipped(items: SkippedItem[]): void {
    for (const item of items) this.waiting.skipped.push(item);
  }

  event(kind: BatchEventKind, body: string | object, error?: unknown): void {
    const destination = this.destinations[kind];
    if (destination === undefined) return;
    this.waiting.events.push({
      destination,
      key: `job-${this.jobExecutionId}`,
      body: typeof body === 'string' ? body : JSON.stringify(body),
      headers:
        error === undefined ? undefined : { batch_exception: describeError(error).slice(0, 2500) },
    });
  }

  save(): Promise<void> {
    const changes = this.waiting;
    this.waiting = nothing();
    this.savesUnderWay++;
    this.saved = this.saved.then(async () => {
      const status = await this.store.save(this.jobExecutionId, changes);
      if (status === 'STOPPING') this.stop(new Error(STOPPED_ON_REQUEST));
      this.savesUnderWay--;
      this.lastSaveAt = performance.now();
    });
    return this.saved;
  }

  /** For progress that is durable elsewhere, which the store needs only for display. */
  async saveSoon(): Promise<void> {
    if (this.waiting.events.length > MOST_WAITING_EVENTS) await this.save();
    else if (performance.now() - this.lastSaveAt > PROGRESS_MS) this.saveInBackground();
  }

  /** The last save. A heartbeat after it would bring a failed job back to life. */
  close(): Promise<void> {
    this.stopHeartbeat();
    return this.save();
  }

  stopHeartbeat(): void {
    clearInterval(this.heartbeat);
  }

  private saveInBackground(): void {
    if (this.savesUnderWay === 0) this.save().catch((error: unknown) => this.stop(error));
  }
}

function nothing(): Changes {
  return { steps: [], skipped: [], events: [] };
}
