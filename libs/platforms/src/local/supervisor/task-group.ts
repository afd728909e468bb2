import { signalGroup, whenGroupGone } from '@millrace/processes';
import type { Start } from './record.js';

/** Processes that outlast their leader get this long to finish, as `cmd | tee log &` needs. */
const lingerMs = 1000;
const lingerGraceMs = 2000;
const longestTimerMs = 2 ** 31 - 1;

/** Ends a task's process group: on request, at its timeout, or after its leader. */
export class TaskGroup {
  interruptedBy: 'stop' | 'timeout' | null = null;
  private leaderRuns = true;
  private timer: NodeJS.Timeout | undefined;

  constructor(
    private readonly pid: number,
    private readonly start: Start,
  ) {
    if (start.timeoutMs === null) return;
    this.after(start.at + start.timeoutMs - Date.now(), () => this.interrupt('timeout'));
  }

  interrupt(cause: 'stop' | 'timeout'): void {
    if (this.interruptedBy || !this.leaderRuns) return;
    this.interruptedBy = cause;
    this.terminate(this.start.stopGraceMs);
  }

  /** To be called when the leader has ended. Settles once the rest of the group has too. */
  async clear(): Promise<void> {
    this.leaderRuns = false;
    if (signalGroup(this.pid, 0)) {
      if (!this.interruptedBy) this.after(lingerMs, () => this.terminate(lingerGraceMs));
      await whenGroupGone(this.pid);
    }
    clearTimeout(this.timer);
  }

  private terminate(graceMs: number): void {
    signalGroup(this.pid, 'SIGTERM');
    // A suspended process handles SIGTERM only once it runs again.
    signalGroup(this.pid, 'SIGCONT');
    this.after(graceMs, () => signalGroup(this.pid, 'SIGKILL'));
  }

  private after(delayMs: number, act: () => void): void {
    clearTimeout(this.timer);
    this.timer =
      delayMs > longestTimerMs
        ? setTimeout(() => this.after(delayMs - longestTimerMs, act), longestTimerMs)
        : setTimeout(act, Math.max(0, delayMs));
  }
}
