import type { Observable } from 'rxjs';
import type { AttemptId, OutputChunk, RunningTask, TaskExit } from '../platform.js';
import { codeOrSignal } from '../remote/exit-status.js';
import type { Resource } from './foundation.js';
import { LogCursor } from './log-cache.js';
import { TaskLog } from './task-log.js';
import { markOf } from './task-script.js';

export const OUTPUT_LIMIT_NOTE = 'millrace-output-limit';
/** A cell's clock may be behind the Cloud Controller's. */
const CLOCK_SLACK_MS = 5000;
/** A task whose log says nothing for this long counts as started all the same. */
const SILENCE_MS = 60_000;
/** A cancelled task is shown as failed at once, but its cell gives it this long to end. */
const CELL_GRACE_MS = 10_000;
/** How long an ended task's result waits for its last lines, and for a Log Cache that is down. */
const LOG_PATIENCE_POLLS = 5;
const LOG_OUTAGE_MS = 300_000;

export interface TaskResource extends Resource {
  state: 'PENDING' | 'RUNNING' | 'CANCELING' | 'SUCCEEDED' | 'FAILED';
  result: { failure_reason: string | null };
  created_at: string;
  updated_at: string;
  relationships: { app: { data: { guid: string } } };
  metadata: { annotations: Record<string, string> };
}

export function hasEnded({ state }: TaskResource): boolean {
  return state === 'SUCCEEDED' || state === 'FAILED';
}

/** The launcher's view of one task. The watch feeds it. */
export class FoundryTask implements RunningTask {
  startedAt: Date | null = null;
  stopRequested = false;
  readonly cursor: LogCursor;
  readonly outputGrew: Observable<void>;
  private readonly starting = Promise.withResolvers<undefined>();
  /** It runs, or has ended. */
  readonly started = this.starting.promise;
  private readonly ending = Promise.withResolvers<TaskExit>();
  readonly exited = this.ending.promise;
  private readonly log: TaskLog;
  private readonly followedAt = Date.now();
  private waiting: { since: number; polls: number } | undefined;
  private lastLineAt = 0;

  constructor(
    id: AttemptId,
    public resource: TaskResource,
    secrets: string[] | undefined,
    readonly forget: () => void,
  ) {
    const limit = Number(resource.metadata.annotations[OUTPUT_LIMIT_NOTE]);
    this.log = new TaskLog(markOf(id), limit, secrets);
    this.outputGrew = this.log.output.grew;
    const since = BigInt(Date.parse(resource.created_at) - CLOCK_SLACK_MS) * 1_000_000n;
    this.cursor = new LogCursor(`APP/TASK/${resource.name}`, since, (line, time) => {
      this.lastLineAt = Number(time / 1_000_000n);
      this.log.take(line);
    });
  }

  get app(): string {
    return this.resource.relationships.app.data.guid;
  }

  readOutput(fromOffset: number): OutputChunk[] {
    return this.log.output.read(fromOffset);
  }

  stop(): void {
    this.stopRequested = true;
  }

  /** To be called after each poll. Returns whether the task is over. */
  review(logWasRead: boolean): boolean {
    const { log, resource } = this;
    const isSilent = resource.state === 'RUNNING' && Date.now() > this.followedAt + SILENCE_MS;
    if (log.begun || isSilent) this.begin();
    if (!hasEnded(resource)) return false;
    this.waiting ??= { since: Date.now(), polls: 0 };
    const patienceMs = !logWasRead ? LOG_OUTAGE_MS : this.wasCancelled ? CELL_GRACE_MS : 0;
    const isEarly = Date.now() < this.waiting.since + patienceMs;
    if (!log.isComplete && (isEarly || ++this.waiting.polls <= LOG_PATIENCE_POLLS)) return false;
    this.finish(this.exit());
    return true;
  }

  /** Cloud Foundry knows the task no more. */
  vanish(): void {
    const reason = 'The task is gone from Cloud Foundry, as happens when its app is deleted.';
    this.finish({ outcome: 'unknown', reason, at: new Date() });
  }

  private get wasCancelled(): boolean {
    return /cancel/i.test(this.resource.result.failure_reason ?? '');
  }

  private begin(): void {
    this.startedAt = new Date(this.resource.created_at);
    this.starting.resolve(undefined);
  }

  private finish(exit: TaskExit): void {
    if (exit.outcome === 'exited') this.begin();
    this.log.close(exit.outcome !== 'not-started');
    this.starting.resolve(undefined);
    this.ending.resolve({ ...exit, externalId: this.resource.name });
  }

  private exit(): TaskExit {
    const { log, resource } = this;
    const at = new Date(Math.max(Date.parse(resource.updated_at), this.lastLineAt));
    const said = resource.result.failure_reason ?? '';
    const reported = resource.state === 'SUCCEEDED' ? '0' : /status (\d+)/.exec(said)?.[1];
    const status = log.end?.status ?? (reported === undefined ? undefined : Number(reported));
    if (log.missingProgram) {
      const reason = `Cannot start ${log.missingProgram}: the app has no such program.`;
      return { outcome: 'not-started', reason, at };
    }
    if (status === undefined && /cell disappeared/i.test(said))
      return { outcome: 'unknown', reason: `Cloud Foundry lost the task: ${said}.`, at };
    if (status === undefined && !this.startedAt)
      return { outcome: 'not-started', reason: `Cloud Foundry did not run the task: ${said}.`, at };

    const cause = log.end ? log.end.cause : this.wasCancelled && 'stop';
    const interruptedBy = cause === 'timeout' ? cause : cause && this.stopRequested ? 'stop' : null;
    const failure = /out of memory/i.test(said)
      ? 'The task ran out of memory.'
      : (cause || status === undefined) && `Cloud Foundry ended the task${said && `: ${said}`}.`;
    return {
      outcome: 'exited',
      at,
      ...(status === undefined ? { code: null, signal: null } : codeOrSignal(status)),
      interruptedBy,
      ...(failure && { failure }),
      ...log.results(),
    };
  }
}
