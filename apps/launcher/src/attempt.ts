import { describeError, isFinal } from '@millrace/contracts';
import { checkUnchanged, type ExecutionEvent, transitionOf } from '@millrace/launch';
import type { AttemptId, RunningTask, TaskExit } from '@millrace/platforms';
import type { Log } from '@millrace/service';
import {
  type Database,
  findOwed,
  type Progress,
  storedOutputEnd,
  type Transition,
} from '@millrace/store';
import type { Accounts, ContainerAccount } from './accounts.js';
import type { ProcessExecution, TaskSpecs } from './invocation/task-specs.js';
import { withJobResult } from './job-result.js';
import type { OutputShipper } from './output-shipper.js';
import { persistently } from './persistently.js';

export interface AttemptContext {
  launcherId: string;
  accounts: Accounts;
  specs: TaskSpecs;
  output: OutputShipper;
  database: Database;
  log: Log;
  closing: AbortSignal;
  /** The attempt has seen something that the store does not know yet. */
  onNews(attempt: Attempt): void;
}

/** One attempt in this launcher's care, from its claim until its result is in the store. */
export class Attempt {
  private readonly id: AttemptId;
  private readonly containers: ContainerAccount | undefined;
  private readonly stopping = new AbortController();
  /** Set on a cluster. It fires when the attempt has passed to another launcher. */
  private readonly lettingGo: AbortController | undefined;
  private task: RunningTask | undefined;
  private startedAt: Date | null = null;
  private exit: TaskExit | undefined;
  private released = false;

  /** `adopted` means that an earlier process, or a turn whose reply was lost, made the claim. */
  constructor(
    public execution: ProcessExecution,
    private readonly context: AttemptContext,
    adopted: boolean,
  ) {
    this.id = { executionId: execution.id, attempt: execution.attempt };
    this.containers = context.accounts.containersOf(execution);
    if (this.containers && this.containers.account.type !== 'local')
      this.lettingGo = new AbortController();
    if (execution.stopRequested || execution.revocation) this.stop();
    this.run(adopted).catch((error: unknown) => {
      if (!context.closing.aborted && !this.lettingGo?.signal.aborted)
        context.log(`Lost track of execution ${execution.id}: ${describeError(error)}`);
    });
  }

  get hasEnded(): boolean {
    return this.exit !== undefined;
  }

  stop(): void {
    this.stopping.abort();
    this.task?.stop();
  }

  /** Stops a task that can be restored, and returns whether it is one. */
  drain(): boolean {
    // A cluster's task needs no launcher.
    if (this.lettingGo) return false;
    // One that is still being prepared has nothing to save, and the next start adopts its claim.
    if (!this.execution.plan.policy.canRestore || !this.task || this.hasEnded) return false;
    this.stop();
    return true;
  }

  /** From what the store last said to what has been seen here. */
  transition(): Transition | undefined {
    const { attempt } = this.id;
    const events: ExecutionEvent[] = [];
    if (this.startedAt) events.push({ type: 'started', attempt, at: this.startedAt });
    if (this.exit) events.push({ type: 'exited', attempt, exit: this.exit });
    return transitionOf(this.execution, events);
  }

  /** Takes in what the store now says. Returns false once this launcher owes it nothing more. */
  update(stored: Progress | undefined): boolean {
    const isOurs =
      stored?.attempt === this.id.attempt && stored.launcherId === this.context.launcherId;
    if (isOurs && (!isFinal(stored.state) || stored.state === 'lost')) {
      this.execution = { ...this.execution, ...stored };
      if (stored.stopRequested || stored.revocation) this.stop();
      return true;
    }
    // Another launcher may have it now. If none has, it is removed as a stray.
    if (this.lettingGo && !stored) {
      this.lettingGo.abort();
      return false;
    }
    this.released = true;
    if (this.exit) this.task?.forget();
    // Its row was removed while it was lost. Nobody could see or stop it any more.
    else this.stop();
    return false;
  }

  private async run(adopted: boolean): Promise<void> {
    const { context } = this;
    const found = (adopted ? await this.adopt() : undefined) ?? (await this.start());
    if ('outcome' in found) return this.end(found);

    this.lettingGo?.signal.throwIfAborted();
    this.task = found;
    if (this.stopping.signal.aborted) found.stop();
    this.startedAt = found.startedAt;
    if (found.startedAt) context.onNews(this);
    const { executionId, attempt } = this.id;
    const offset = adopted
      ? await this.insist('read the store', () =>
          storedOutputEnd(context.database.pool, executionId, attempt),
        )
      : 0;
    // The output is stored before the result, so a final state means a whole log.
    await context.output.ship(found, this.id, offset, context.closing, this.lettingGo?.signal);
    const exit = await found.exited;
    this.end(
      await this.insist('read the store', () =>
        withJobResult(exit, this.execution, context.database.pool),
      ),
    );
  }

  private async adopt(): Promise<RunningTask | TaskExit | undefined> {
    const { claimedAt, startedAt } = this.execution;
    const task = await this.insist('adopt a task', async () => {
      const platform = (await this.containers?.open()) ?? this.context.accounts.local;
      return platform.attach(this.id, claimedAt ?? new Date(0), this.stopping.signal, () =>
        this.context.specs.secretsOf(this.execution),
      );
    });
    if (task !== 'never-started') return task;
    if (!startedAt) return undefined;
    return {
      outcome: 'unknown',
      at: new Date(),
      reason: "The task started, but the launcher's record of it is gone.",
    };
  }

  private async start(): Promise<RunningTask | TaskExit> {
    let start;
    try {
      start = await this.prepare();
      this.stopping.signal.throwIfAborted();
    } catch (error) {
      return {
        outcome: 'not-started',
        at: new Date(),
        reason: describeError(error).replaceAll('\n', ' '),
      };
    }
    return this.insist('start a task', start);
  }

  private async prepare(): Promise<() => Promise<RunningTask>> {
    const { specs, accounts, database } = this.context;
    const { signal } = this.stopping;
    // Two launches that were accepted at the same moment could not see each other.
    if (accounts.refusingChanges.has(this.execution.platform))
      await checkUnchanged(database.pool, this.execution);
    if (!this.containers) {
      const spec = await specs.of(this.execution, signal);
      return () => accounts.local.start(spec);
    }
    const spec = await specs.ofContainer(this.execution, this.containers.account, signal);
    const platform = await this.containers.open();
    const isUnfinished = async (): Promise<boolean> =>
      (await findOwed(database.pool, [this.id]))[0]?.attempt === this.id.attempt;
    return () => platform.start(spec, signal, isUnfinished);
  }

  private end(exit: TaskExit): void {
    this.exit = exit;
    if (this.released) this.task?.forget();
    else if (!this.lettingGo?.signal.aborted) this.context.onNews(this);
  }

  private insist<T>(purpose: string, step: () => Promise<T>): Promise<T> {
    const { log, closing } = this.context;
    return persistently(step, { purpose, log, closing });
  }
}
