import { randomUUID } from 'node:crypto';
import { type ConsumerGroup, describeError, type OwnedGroup } from '@millrace/contracts';
import { Loop, Resources } from '@millrace/service';
import { clearAlert, findAlertedGroups, listKnownGroups, raiseAlert } from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';

/** No broker announces a dead letter, so they are counted. */
const COUNT_MS = 5000;

const keyOf = ({ destination, group }: ConsumerGroup): string => `${destination} ${group}`;

/** Raises one alert each time a group's dead letters reach the threshold. */
@Injectable()
export class DeadLetterWatch implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly loop: Loop;
  private readonly uncountable = new Set<string>();

  constructor(private readonly resources: Resources) {
    const options = { purpose: 'count dead letters', log: resources.log, sweepMs: COUNT_MS };
    this.loop = new Loop(options, () => this.check());
  }

  onApplicationBootstrap(): void {
    this.loop.wakeIn(COUNT_MS);
  }

  beforeApplicationShutdown(): Promise<void> {
    return this.loop.stop();
  }

  private async check(): Promise<void> {
    const { database, settings } = this.resources;
    // Read before counting, so that a count from before another replica's alert cannot clear it.
    const alerted = new Map((await findAlertedGroups(database.pool)).map((of) => [keyOf(of), of]));
    for (const group of await listKnownGroups(database.pool)) {
      const count = await this.count(group);
      if (count !== undefined && count < settings.deadLetterThreshold) continue;
      const stands = alerted.delete(keyOf(group));
      if (!stands && count !== undefined) await this.alert(group, count);
    }
    for (const recovered of alerted.values()) await clearAlert(database.pool, recovered);
  }

  /** Undefined when the broker will not say, which must not keep the other groups from being counted. */
  private async count(group: OwnedGroup): Promise<number | undefined> {
    const { broker, log } = this.resources;
    if (!broker.connected) return undefined;
    try {
      const count = await broker.deadLetters.count(group);
      this.uncountable.delete(keyOf(group));
      return count;
    } catch (error) {
      if (!this.uncountable.has(keyOf(group)))
        log(`Cannot count the dead letters of the ${group.owner}: ${describeError(error)}`);
      this.uncountable.add(keyOf(group));
      return undefined;
    }
  }

  private async alert(group: OwnedGroup, count: number): Promise<void> {
    const { database, settings, log } = this.resources;
    const letters = count === 1 ? '1 dead letter' : `${count} dead letters`;
    const reason = `The ${group.owner} has ${letters} from ${group.destination}. See "millrace dlq list".`;
    const threshold = settings.deadLetterThreshold;
    const alert = { eventId: randomUUID(), state: 'alert' as const, ...group, count, threshold };
    if (await raiseAlert(database, { ...alert, reason })) log(`Alert: ${reason}`);
  }
}
