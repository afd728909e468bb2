import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@millrace/contracts';
import type { Foundation } from './foundation.js';
import { type FoundryTask, hasEnded, type TaskResource } from './foundry-task.js';
import { unless } from './http.js';
import { readLog } from './log-cache.js';
import type { Surroundings } from './staging.js';
import { OPEN_LABEL } from './task-apps.js';

/** Follows all of an account's tasks: each round is one list, and one read of each app's log. */
export class TaskWatch {
  private readonly tasks = new Set<FoundryTask>();
  private isPolling = false;
  private nextListAt = 0;
  private readonly failing = new Set<string>();

  constructor(
    private readonly foundation: Foundation,
    private readonly context: Surroundings,
  ) {}

  /** The tasks whose results are not in the store yet, so history does not slow the list. */
  list(): Promise<TaskResource[]> {
    const label_selector = `${OPEN_LABEL}=${this.context.installationId}`;
    return this.foundation.find('tasks', { label_selector });
  }

  follow(task: FoundryTask): void {
    this.tasks.add(task);
    if (!this.isPolling) void this.poll();
  }

  private async poll(): Promise<void> {
    const { closed, pollMs } = this.foundation;
    this.isPolling = true;
    while (this.tasks.size > 0 && !closed.aborted) {
      await this.trying('cancel a task', () => this.cancel());
      await this.trying('list tasks', () => this.refresh());
      const byApp = Map.groupBy(this.tasks, ({ app }) => app);
      await Promise.all(byApp.entries().map(([app, tasks]) => this.read(app, tasks)));
      await sleep(pollMs, null, { signal: closed }).catch(() => undefined);
    }
    this.isPolling = false;
  }

  private async cancel(): Promise<void> {
    for (const task of this.tasks) {
      const { guid, state } = task.resource;
      if (!task.stopRequested || (state !== 'PENDING' && state !== 'RUNNING')) continue;
      // One that has just ended is refused.
      const cancelling = this.foundation.call<TaskResource>(
        'POST',
        `/v3/tasks/${guid}/actions/cancel`,
      );
      task.resource = (await cancelling.catch(unless(422))) ?? task.resource;
    }
  }

  private async refresh(): Promise<void> {
    const { foundation } = this;
    const unfinished = [...this.tasks].filter(({ resource }) => !hasEnded(resource));
    if (unfinished.length === 0 || Date.now() < this.nextListAt) return;
    const listed = new Map((await this.list()).map((each) => [each.guid, each]));
    this.nextListAt = Date.now() + foundation.rateLimit.pollSpacingMs;
    for (const task of unfinished) {
      const { guid } = task.resource;
      // A list can miss one, when its pages shift while they are read.
      const found =
        listed.get(guid) ??
        (await foundation.call<TaskResource>('GET', `/v3/tasks/${guid}`).catch(unless(404)));
      if (found) task.resource = found;
      else if (this.tasks.delete(task)) task.vanish();
    }
  }

  private async read(app: string, tasks: FoundryTask[]): Promise<void> {
    const cursors = tasks.map(({ cursor }) => cursor);
    const wasRead = await this.trying('read logs', () => readLog(this.foundation, app, cursors));
    if (this.foundation.closed.aborted) return;
    for (const task of tasks) if (task.review(wasRead)) this.tasks.delete(task);
  }

  /** Resolves to whether the step worked. The next round tries again. */
  private async trying(purpose: string, step: () => Promise<void>): Promise<boolean> {
    try {
      await step();
      this.failing.delete(purpose);
      return true;
    } catch (error) {
      if (!this.failing.has(purpose) && !this.foundation.closed.aborted)
        this.context.log(`Cannot ${purpose}, and will keep trying: ${describeError(error)}`);
      this.failing.add(purpose);
      return false;
    }
  }
}
