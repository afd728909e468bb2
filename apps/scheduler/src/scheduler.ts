import { describeError } from '@millrace/contracts';
import { announceOverdueFirings, FiringStarter, recordDueFirings } from '@millrace/schedules';
import { Loop, Resources } from '@millrace/service';
import {
  ExecutionSignal,
  readOutlook,
  type ScheduledFiring,
  SCHEDULES_SIGNAL,
} from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { filter } from 'rxjs';

const SWEEP_MS = 5000;

/** Sleeps until the next occurrence or deadline. All its state is in the store, so any number can run. */
@Injectable()
export class Scheduler implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly loop: Loop;
  private readonly starting = new Map<number, Promise<void>>();
  private upSince: Date | undefined;
  private firingsMayWait = true;

  constructor(
    private readonly resources: Resources,
    private readonly starter: FiringStarter,
  ) {
    const { log } = resources;
    this.loop = new Loop({ purpose: 'fire schedules', log, sweepMs: SWEEP_MS }, () => this.turn());
  }

  onApplicationBootstrap(): void {
    const { settings, database } = this.resources;
    if (!settings.schedulesEnabled) return;
    this.loop.wakeOn(database.signals.on(SCHEDULES_SIGNAL));
    this.loop.wakeOn(
      database.signals.on(ExecutionSignal.ended).pipe(filter(() => this.firingsMayWait)),
    );
    this.loop.wake();
  }

  async beforeApplicationShutdown(): Promise<void> {
    await this.loop.stop();
    await Promise.all(this.starting.values());
  }

  private async turn(): Promise<void> {
    const { database } = this.resources;
    const { now, nextOccurrence, nextDeadline, hasWaiting } = await readOutlook(database.pool);
    const readAt = performance.now();
    this.upSince ??= now;
    const isDue = nextOccurrence !== null && nextOccurrence <= now;
    this.firingsMayWait = isDue || hasWaiting;
    if (isDue) await recordDueFirings(database, this.upSince);
    if (this.firingsMayWait)
      for (const each of await this.starter.findStartable()) this.start(each);
    if (nextDeadline && nextDeadline <= now) await announceOverdueFirings(database);

    // Set last, so that a turn which fails is repeated after the loop's pause and not at once.
    const elapsed = performance.now() - readAt;
    for (const time of [nextOccurrence, nextDeadline])
      if (time) this.loop.wakeIn(time.getTime() - now.getTime() - elapsed);
  }

  private start(firing: ScheduledFiring): void {
    if (this.starting.has(firing.firingId)) return;
    const started = this.starter
      .start(firing)
      .then(
        // One that failed has no execution whose end would wake those behind it.
        (wasPlanned) => (wasPlanned ? undefined : this.loop.wake()),
        (error: unknown) =>
          this.resources.log(
            `Cannot launch schedule ${firing.name}, and will try again: ${describeError(error)}`,
          ),
      )
      .finally(() => this.starting.delete(firing.firingId));
    this.starting.set(firing.firingId, started);
  }
}
