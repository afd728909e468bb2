import { randomBytes } from 'node:crypto';
import type { ConsumerGroup } from '@millrace/contracts';
import { Loop, Resources } from '@millrace/service';
import { findSubscriptionsOfGroups, markGroupUnused, SUBSCRIPTIONS_SIGNAL } from '@millrace/store';
import { Injectable, type OnApplicationShutdown } from '@nestjs/common';

/** Far longer than saving a subscription takes. */
const UNSAVED_LIFE_MS = 600_000;

/** Declares the groups of new subscriptions on the broker. */
@Injectable()
export class SubscriptionGroups implements OnApplicationShutdown {
  private readonly declared = new Map<string, ConsumerGroup>();
  private readonly forgetting: Loop;

  constructor(private readonly resources: Resources) {
    const { database, log } = resources;
    this.forgetting = new Loop({ purpose: 'forget removed subscriptions', log }, () =>
      this.forgetUnused(),
    );
    this.forgetting.wakeOn(database.signals.on(SUBSCRIPTIONS_SIGNAL));
  }

  /** Events wait for the new group from before `save` runs, so that none after it is missed. */
  async withNew<T>(
    { name, destination }: { name: string; destination: string },
    save: (group: string) => Promise<T>,
  ): Promise<T> {
    const { broker, database } = this.resources;
    // A name is never used twice, so a subscription cannot inherit from a destroyed namesake.
    const group = `millrace-${name}-${randomBytes(4).toString('hex')}`;
    await markGroupUnused(database.pool, { destination, group }, UNSAVED_LIFE_MS);
    try {
      await broker.declareGroup(destination, group, { fromNow: true });
      // Declaring is put off while the broker is away. This fails unless it has been done.
      await broker.deadLetters.count({ destination, group });
      return await save(group);
    } finally {
      this.declared.set(group, { destination, group });
      this.forgetting.wake();
    }
  }

  onApplicationShutdown(): Promise<void> {
    return this.forgetting.stop();
  }

  // The broker's client declares its groups again after each outage, until it is told to delete them.
  private async forgetUnused(): Promise<void> {
    const { broker, database } = this.resources;
    const declared = [...this.declared.values()];
    if (declared.length === 0) return;
    const used = await findSubscriptionsOfGroups(database.pool, [...this.declared.keys()]);
    for (const { destination, group } of declared) {
      if (used.some((subscription) => subscription.group === group)) continue;
      this.declared.delete(group);
      await broker.deleteGroup(destination, group).catch(() => 'the event subscriber will');
    }
  }
}
