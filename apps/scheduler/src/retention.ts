import { setTimeout as sleep } from 'node:timers/promises';
import { Loop, Resources } from '@millrace/service';
import {
  ExecutionSignal,
  expiredRuns,
  recordAudit,
  removeExpiredRuns,
  type RetentionPolicy,
} from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { auditTime } from 'rxjs';

const SWEEP_MS = { shortest: 1000, longest: 300_000 };
/** Executions that end within this time share a pass. */
const GATHER_MS = 10_000;

/** Removes finished executions by age or count. Without either setting it does nothing. */
@Injectable()
export class Retention implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly policy: RetentionPolicy;
  private readonly loop: Loop;
  private closing = false;

  constructor(private readonly resources: Resources) {
    const { settings, log } = resources;
    this.policy = { age: settings.retentionAge, count: settings.retentionCount };
    const sweepMs = Math.min(
      Math.max(this.policy.age ?? Infinity, SWEEP_MS.shortest),
      SWEEP_MS.longest,
    );
    this.loop = new Loop({ purpose: 'remove old executions', log, sweepMs }, () => this.pass());
  }

  onApplicationBootstrap(): void {
    const { age, count } = this.policy;
    const { signals } = this.resources.database;
    if (count) this.loop.wakeOn(signals.on(ExecutionSignal.ended).pipe(auditTime(GATHER_MS)));
    if (age ?? count) this.loop.wake();
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.closing = true;
    await this.loop.stop();
  }

  private async pass(): Promise<void> {
    const { database } = this.resources;
    const held = new Set<number>();
    let removed = 0;
    for await (const runs of expiredRuns(database.pool, this.policy)) {
      if (this.closing) break;
      const start = performance.now();
      const { count, heldByJobs } = await removeExpiredRuns(database, runs);
      removed += count;
      for (const id of heldByJobs) held.add(id);
      // A batch holds the lock that launchers need, so they get as long again to themselves.
      await sleep(performance.now() - start);
    }
    // The executions of one job instance can hold each other from different batches.
    if (held.size > 1) removed += (await removeExpiredRuns(database, [...held])).count;
    if (removed === 0) return;
    await recordAudit(database.pool, [
      {
        operation: 'TASK',
        action: 'DELETE',
        subject: `${removed} task executions`,
        data: JSON.stringify({ ageMs: this.policy.age, count: this.policy.count }),
        createdBy: 'retention',
      },
    ]);
  }
}
