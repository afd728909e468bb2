import { Database, findInstances, isRunnerAtWork, StreamSignal } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { filter } from 'rxjs';
import { Closing } from '../http/closing.js';

const STOP_PATIENCE_MS = 60_000;
/** A runner takes the lead only once there is a stream to run, and nothing announces its death. */
const RECHECK_MS = 1_000;

/** Holds requests open until the runner has done what they asked for. */
@Injectable()
export class StreamWatch {
  constructor(
    private readonly database: Database,
    private readonly closing: Closing,
  ) {}

  untilStopped(names: string[]): Promise<void> {
    const { pool } = this.database;
    const started = Date.now();
    return this.until(names, STOP_PATIENCE_MS, this.closing.signal, async () => {
      if ((await findInstances(pool, names)).every(({ wanted }) => wanted)) return true;
      return Date.now() - started >= RECHECK_MS && !(await isRunnerAtWork(pool));
    });
  }

  /** Until every instance has started or failed, and those that they replace are gone. */
  untilSettled(name: string, ms: number, ended: AbortSignal): Promise<void> {
    return this.until([name], ms, ended, async () => {
      const instances = await findInstances(this.database.pool, [name]);
      return instances.every(({ wanted, state }) => wanted && state !== 'deploying');
    });
  }

  private async until(
    names: string[],
    ms: number,
    ended: AbortSignal,
    isDone: () => Promise<boolean>,
  ): Promise<void> {
    const deadline = Date.now() + ms;
    let wake = (): void => undefined;
    const changes = this.database.signals
      .on(StreamSignal.status)
      .pipe(filter((name) => name === null || names.includes(name)))
      .subscribe(() => wake());
    const recheck = setInterval(() => wake(), RECHECK_MS);
    try {
      while (Date.now() < deadline && !ended.aborted) {
        const woken = new Promise<void>((resolve) => (wake = resolve));
        if (await isDone()) return;
        await woken;
      }
    } finally {
      changes.unsubscribe();
      clearInterval(recheck);
    }
  }
}
