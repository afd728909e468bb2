import { uptime } from 'node:os';
import { resolve } from 'node:path';
import type { AttemptId, Platform, RunningTask, TaskSpec } from '../platform.js';
import { removeWorkDirectory } from './guest.js';
import { attemptKey, Layout } from './layout.js';
import { LocalTask } from './local-task.js';
import type { TaskState } from './protocol.js';
import { SupervisorLink } from './supervisor-link.js';

export interface LocalPlatformOptions {
  /** A directory for this platform alone. It is created, and closed to other users. */
  directory: string;
  /** The built `supervisor.js`. */
  supervisorScript: string;
}

function unknownState(key: string, startedAt: number, reason: string): TaskState {
  const ending = { outcome: 'unknown', reason, at: Date.now() } as const;
  return { key, startedAt, output: { size: 0, limit: 0 }, ending };
}

/** Runs tasks as processes on this machine, through a supervisor that outlives the launcher. */
export class LocalPlatform implements Platform {
  private readonly running = new Map<string, LocalTask>();
  private readonly link: SupervisorLink;

  /** Returns at once: the supervisor starts in the background. */
  static async open({ directory, supervisorScript }: LocalPlatformOptions): Promise<LocalPlatform> {
    const layout = new Layout(directory);
    layout.prepare();
    return new LocalPlatform(layout, resolve(supervisorScript));
  }

  private constructor(
    private readonly layout: Layout,
    supervisorScript: string,
  ) {
    this.link = new SupervisorLink(layout, supervisorScript, {
      changed: (state) => void (this.running.has(state.key) && this.track(state)),
      interrupted: () => this.reattach(),
    });
  }

  start(spec: TaskSpec): Promise<RunningTask> {
    return this.link.ask({ type: 'start', spec }, (state) => this.track(state));
  }

  attach(attempt: AttemptId, claimedAt: Date): Promise<RunningTask | 'never-started'> {
    const key = attemptKey(attempt);
    return this.link.ask({ type: 'attach', key }, (state) => {
      if (state) return this.track(state);
      // Records are not flushed to disk, so only a crash of the host can have taken one.
      if (claimedAt.getTime() > Date.now() - uptime() * 1000) return 'never-started';
      const reason = 'The host restarted, and kept no record of whether the task ran.';
      return this.track(unknownState(key, claimedAt.getTime(), reason));
    });
  }

  attempts(): Promise<AttemptId[]> {
    return this.link.ask({ type: 'attempts' }, (attempts) => attempts);
  }

  leftovers(): Promise<number[]> {
    return this.link.ask({ type: 'leftovers' }, (executionIds) => executionIds);
  }

  async removeLeftovers(executionIds: number[]): Promise<void> {
    const unused = new Set(await this.leftovers());
    const removals = executionIds
      .filter((id) => unused.has(id))
      .map((id) => removeWorkDirectory(`${this.layout.work}/${id}`));
    await Promise.all(removals);
  }

  close(): Promise<void> {
    return this.link.close();
  }

  private track(state: TaskState): LocalTask {
    const { key, startedAt, ending } = state;
    const task =
      this.running.get(key) ??
      new LocalTask(startedAt, `${this.layout.output}/${key}`, (type) =>
        this.link.tell({ type, key }),
      );
    if (ending) this.running.delete(key);
    else this.running.set(key, task);
    task.update(state);
    return task;
  }

  private reattach(): void {
    const reason = `The task's record has been removed from ${this.layout.records}.`;
    for (const [key, task] of this.running) {
      this.link
        .ask({ type: 'attach', key }, (state) => {
          this.track(state ?? unknownState(key, Date.now(), reason));
          if (task.stopRequested) task.stop();
        })
        // The link reports another interruption shortly, which repeats this.
        .catch(() => undefined);
    }
  }
}
