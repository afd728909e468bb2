import { endDeadJobs } from '@millrace/batch-store';
import { Loop, type Resources } from '@millrace/service';
import {
  databaseStartTime,
  findAbandoned,
  handOverAbandoned,
  lockExecutions,
} from '@millrace/store';
import { applyEvent } from './stop.js';

/** A lease is renewed, and looked at, this many times in its length. */
export const CHECKS_PER_LEASE = 6;

/**
 * Gives a silent launcher's tasks on clusters to the others and marks its other executions as lost,
 * and ends the jobs of a batch app that died while nobody supervised it. Every process runs one.
 */
export class LeaseWatch {
  private readonly loop: Loop;
  private contact: { since: number; last: number; databaseStart: number | undefined } | undefined;

  constructor(private readonly resources: Pick<Resources, 'database' | 'settings' | 'log'>) {
    const { log, settings } = resources;
    const sweepMs = settings.launcherLease / CHECKS_PER_LEASE;
    this.loop = new Loop({ purpose: 'check on launchers', log, sweepMs }, () =>
      this.check().catch((error: unknown) => {
        this.contact = undefined;
        throw error;
      }),
    );
    this.loop.wake();
  }

  close(): Promise<void> {
    return this.loop.stop();
  }

  private async check(): Promise<void> {
    const { database, settings } = this.resources;
    await endDeadJobs(database.pool);
    if (!(await this.hasWatchedWholeLease())) return;
    const clusters = settings.platforms.flatMap(({ type, name }) => (type === 'local' ? [] : name));
    if (clusters.length === 0 && (await findAbandoned(database.pool)).length === 0) return;
    await database.transaction(async (tx) => {
      const [, , abandoned] = await Promise.all([
        lockExecutions(tx),
        clusters.length > 0 && handOverAbandoned(tx, clusters),
        findAbandoned(tx),
      ]);
      const at = new Date();
      await applyEvent(tx, abandoned, ({ host }) => ({ type: 'lease-lapsed', at, host }));
    });
  }

  // No launcher can renew while the database is away, so only time with a database counts.
  private async hasWatchedWholeLease(): Promise<boolean> {
    const { database, settings } = this.resources;
    const databaseStart = await databaseStartTime(database.pool);
    const now = performance.now();
    const { contact } = this;
    const unbroken =
      contact &&
      contact.databaseStart === databaseStart &&
      now - contact.last < settings.launcherLease / 2;
    this.contact = { since: unbroken ? contact.since : now, last: now, databaseStart };
    return now - this.contact.since >= settings.launcherLease;
  }
}
