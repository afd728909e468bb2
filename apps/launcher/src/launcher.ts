import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { claimPlaced, settleLocks } from '@millrace/launch';
import { Loop, Resources } from '@millrace/service';
import {
  claimExecutions,
  type Execution,
  ExecutionSignal,
  findClaimedBy,
  hasNestedWaiters,
  lockExecutions,
  msUntilNextRetry,
  needsDecisions,
  type Progress,
  reviewNestedWaiters,
  saveTransitions,
  type Transition,
} from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { Attempt, type AttemptContext } from './attempt.js';
import { type ProcessExecution, TaskSpecs } from './invocation/task-specs.js';
import { LauncherHome } from './launcher-home.js';
import { OutputShipper } from './output-shipper.js';

const SWEEP_MS = 5000;
/** A start waits this long for other news to travel with. A brief task then costs one write less. */
const START_NEWS_MS = 10;
/** A task that takes longer to stop is left to the supervisor, and recorded after the restart. */
const DRAIN_MS = 10_000;

interface Outcome {
  saved: Set<number>;
  claimed: Execution[];
  retryInMs: number | null;
}

/**
 * Claims queued executions, runs them and records what happens. Each turn is one transaction that
 * stores all the news and fills the slots that it frees.
 */
@Injectable()
export class Launcher implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly attempts = new Map<number, Attempt>();
  private readonly withNews = new Set<Attempt>();
  private readonly closing = new AbortController();
  private readonly context: AttemptContext;
  private readonly loop: Loop;
  private startNewsTimer: NodeJS.Timeout | undefined;
  private nextSweep = 0;
  private retriesMayWait = true;
  private decisionsDue = false;
  private reviewDue = false;

  constructor(
    private readonly resources: Resources,
    private readonly home: LauncherHome,
    specs: TaskSpecs,
    output: OutputShipper,
  ) {
    const { database, log } = resources;
    setMaxListeners(0, this.closing.signal);
    this.loop = new Loop({ purpose: 'record executions', log, sweepMs: SWEEP_MS }, () =>
      this.turn().catch((error: unknown) => {
        // The transaction may have committed all the same.
        this.nextSweep = 0;
        throw error;
      }),
    );
    this.context = {
      launcherId: home.id,
      accounts: home.accounts,
      specs,
      output,
      database,
      log,
      closing: this.closing.signal,
      onNews: (attempt) => {
        this.withNews.add(attempt);
        if (attempt.hasEnded) this.loop.wake();
        else this.startNewsTimer ??= setTimeout(() => this.loop.wake(), START_NEWS_MS);
      },
    };
  }

  /** Tasks that would go on running if this process ended now. */
  get runningCount(): number {
    return [...this.attempts.values()].filter((attempt) => !attempt.hasEnded).length;
  }

  onApplicationBootstrap(): void {
    const { signals } = this.resources.database;
    this.loop.wakeOn(signals.on(ExecutionSignal.queued));
    signals.on(ExecutionSignal.admission).subscribe((launcherId) => {
      if (launcherId && launcherId !== this.home.id) return;
      this.decisionsDue = true;
      this.loop.wake();
    });
    signals.on(ExecutionSignal.stop).subscribe((id) => {
      if (id === null) this.nextSweep = 0;
      else this.attempts.get(Number(id))?.stop();
    });
    this.loop.wake();
    this.forgetRecordedAttempts().catch(() => undefined);
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.home.beginDrain();
    const restorable = [...this.attempts.values()].filter((attempt) => attempt.drain());
    const deadline = performance.now() + DRAIN_MS;
    while (restorable.some(({ hasEnded }) => !hasEnded) && performance.now() < deadline)
      await sleep(20);
    this.loop.wake();
    await this.loop.stop();
    this.closing.abort();
    await this.home.close();
  }

  private async turn(): Promise<void> {
    if (performance.now() >= this.nextSweep) await this.sweep();
    const news = [...this.withNews].flatMap((attempt) => {
      const transition = attempt.transition();
      return transition ? [{ attempt, transition }] : [];
    });
    this.withNews.clear();
    clearTimeout(this.startNewsTimer);
    this.startNewsTimer = undefined;
    this.retriesMayWait ||= news.some(({ transition }) => transition.replacedAttempt);

    this.decisionsDue ||= news.some(
      ({ attempt }) => attempt.hasEnded && attempt.execution.standing,
    );
    const transitions = news.map(({ transition }) => transition);
    const isPlain = !this.decisionsDue && this.resources.settings.launcherCapacity === undefined;
    const { saved, claimed, retryInMs } = await (isPlain
      ? this.plainTurn(transitions)
      : this.decidingTurn(transitions));

    for (const { attempt, transition } of news) {
      if (saved.has(transition.from.id)) this.update(attempt, transition.steps.at(-1));
      else this.sweepSoon();
    }
    for (const execution of claimed) this.begin(execution, false);
    this.retriesMayWait = retryInMs !== null;
    if (retryInMs !== null) this.loop.wakeIn(retryInMs);
  }

  /** One round trip, for as long as the order of the queue says who is next. */
  private async plainTurn(transitions: Transition[]): Promise<Outcome> {
    const { database, settings } = this.resources;
    const [, saved, claimed, retryInMs] = await database.atomically((tx) => [
      lockExecutions(tx),
      saveTransitions(tx, transitions),
      this.home.takesWork() ? claimExecutions(tx, this.home.id, settings.platforms) : [],
      this.retriesMayWait ? msUntilNextRetry(tx) : null,
    ]);
    return { saved, claimed, retryInMs };
  }

  /** Hands on the locks that the news frees before it fills the slots, so that priority holds for both. */
  private decidingTurn(transitions: Transition[]): Promise<Outcome> {
    const { database, settings } = this.resources;
    const { reviewDue } = this;
    this.decisionsDue = this.reviewDue = false;
    return database.transaction(
      async (tx) => {
        const [, saved] = await Promise.all([
          lockExecutions(tx),
          saveTransitions(tx, transitions),
          reviewDue && reviewNestedWaiters(tx),
        ]);
        await settleLocks(tx);
        const claimed = this.home.takesWork()
          ? await claimPlaced(tx, this.home.id, settings.platforms)
          : [];
        const [retryInMs, undecided] = await Promise.all([
          msUntilNextRetry(tx),
          needsDecisions(tx),
        ]);
        this.decisionsDue ||= undecided;
        return { saved, claimed, retryInMs };
      },
      { hot: true },
    );
  }

  /** Brings memory in line with the store: adoption after a restart, missed stops, lapsed leases. */
  private async sweep(): Promise<void> {
    this.nextSweep = performance.now() + SWEEP_MS;
    this.retriesMayWait = true;
    const { pool } = this.resources.database;
    const claimed = await findClaimedBy(pool, this.home.id);
    this.reviewDue = await hasNestedWaiters(pool);
    if (this.reviewDue || (await needsDecisions(pool))) this.decisionsDue = true;
    const stored = new Map(claimed.map((execution) => [execution.id, execution]));
    for (const [id, attempt] of this.attempts) {
      if (this.update(attempt, stored.get(id))) this.withNews.add(attempt);
    }
    for (const execution of claimed)
      if (!this.attempts.has(execution.id)) this.begin(execution, true);
  }

  private sweepSoon(): void {
    this.nextSweep = 0;
    this.loop.wake();
  }

  private begin(execution: Execution, adopted: boolean): void {
    this.attempts.set(
      execution.id,
      new Attempt(execution as ProcessExecution, this.context, adopted),
    );
  }

  private update(attempt: Attempt, stored: Progress | undefined): boolean {
    if (attempt.update(stored)) return true;
    this.attempts.delete(attempt.execution.id);
    this.withNews.delete(attempt);
    return false;
  }

  /** A crash between recording a result and forgetting the attempt leaves its files behind. */
  private async forgetRecordedAttempts(): Promise<void> {
    const { id } = this.home;
    const platform = this.home.accounts.local;
    const recorded = await platform.attempts();
    const owed = await findClaimedBy(this.resources.database.pool, id);
    for (const each of recorded) {
      if (
        this.attempts.has(each.executionId) ||
        owed.some(
          (execution) => execution.id === each.executionId && execution.attempt === each.attempt,
        )
      )
        continue;
      const task = await platform.attach(each, new Date());
      if (task !== 'never-started') void task.exited.then(() => task.forget());
    }
  }
}
