import type { ReceivedMessage, Subscription } from '@millrace/broker';
import { describeError, MillraceError } from '@millrace/contracts';
import { batchedLookUp, Loop, Resources } from '@millrace/service';
import {
  findGroupsToDelete,
  findSubscriptionsOfGroups,
  listSubscriptions,
  markGroupDeleted,
  type StoredSubscription,
  SUBSCRIPTIONS_SIGNAL,
} from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';
import { LaunchAction } from './actions/launch.js';
import { sendMail } from './actions/mail.js';
import { callWebhook } from './actions/webhook.js';
import { ReceivedEvent } from './event.js';

const SWEEP_MS = 60_000;
const LONGEST_BACK_OFF_MS = 60_000;
/** Also the most calls that one subscription has open to a webhook or a mail server. */
const PREFETCH = 20;

/** Reads each subscription's own group, so that one which is slow or failing delays no other. */
@Injectable()
export class Subscriber implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly readers = new Map<string, Promise<Subscription | undefined>>();
  private readonly leaving = new Set<Promise<void>>();
  private readonly following: Loop;
  private readonly tidying: Loop;

  private readonly findByGroup = batchedLookUp(
    (groups: string[]) => findSubscriptionsOfGroups(this.resources.database.pool, groups),
    ({ group }) => group,
  );

  constructor(
    private readonly resources: Resources,
    private readonly launch: LaunchAction,
  ) {
    const options = { log: resources.log, sweepMs: SWEEP_MS };
    this.following = new Loop({ ...options, purpose: 'read subscriptions' }, () => this.follow());
    this.tidying = new Loop({ ...options, purpose: 'delete unused groups' }, () => this.tidy());
  }

  onApplicationBootstrap(): void {
    this.following.wakeOn(this.resources.database.signals.on(SUBSCRIPTIONS_SIGNAL));
    this.following.wake();
    this.tidying.wake();
  }

  async beforeApplicationShutdown(): Promise<void> {
    await Promise.all([this.following.stop(), this.tidying.stop()]);
    for (const key of this.readers.keys()) this.leave(key);
    await Promise.all(this.leaving);
  }

  private async follow(): Promise<void> {
    const subscriptions = await listSubscriptions(this.resources.database.pool);
    const wanted = new Map(
      subscriptions.map((each) => [`${each.group} ${each.maxAttempts}`, each]),
    );
    for (const key of this.readers.keys()) if (!wanted.has(key)) this.leave(key);
    for (const [key, subscription] of wanted)
      if (!this.readers.has(key)) this.readers.set(key, this.join(key, subscription));
  }

  private async join(
    key: string,
    { name, destination, group, maxAttempts }: StoredSubscription,
  ): Promise<Subscription | undefined> {
    const { broker, log } = this.resources;
    const reading = { prefetch: PREFETCH, orderAcrossMembers: true };
    const retry = { maxAttempts, backOffMaxInterval: LONGEST_BACK_OFF_MS };
    try {
      return await broker.subscribe({ destination, group, ...reading, ...retry }, (message) =>
        this.handle(group, message),
      );
    } catch (error) {
      log(`The subscription ${name} cannot read, and will try again: ${describeError(error)}`);
      this.readers.delete(key);
      return undefined;
    }
  }

  private leave(key: string): void {
    const left = Promise.resolve(this.readers.get(key))
      .then((reader) => reader?.close())
      .catch((error: unknown) => this.resources.log(describeError(error)))
      .finally(() => this.leaving.delete(left));
    this.leaving.add(left);
    this.readers.delete(key);
  }

  private async handle(group: string, message: ReceivedMessage): Promise<void> {
    // Read each time, because an event can arrive before the signal of a change that preceded it.
    const subscription = await this.findByGroup(group);
    const event = subscription && new ReceivedEvent(subscription, message);
    if (!event?.isWanted) return;
    const { name, action } = event.subscription;
    const { settings, log } = this.resources;
    switch (action.type) {
      case 'log':
        return log(`Subscription ${name}: ${event.summary}`);
      case 'launch':
        return this.launch.run(action, event);
      case 'webhook':
        return callWebhook(action, event, settings).catch(failedAttempt('The webhook failed'));
      case 'mail':
        return sendMail(action, event, settings).catch(failedAttempt('The mail was not sent'));
    }
  }

  private async tidy(): Promise<void> {
    const { broker, database, log } = this.resources;
    for (const { destination, group } of await findGroupsToDelete(database.pool)) {
      await broker.deleteGroup(destination, group).then(
        () => markGroupDeleted(database.pool, group),
        (error: unknown) => log(`Cannot delete the group ${group} yet: ${describeError(error)}`),
      );
    }
  }
}

/** As it is, a refused connection would pass for an outage of ours, which is retried for ever. */
function failedAttempt(what: string): (cause: unknown) => never {
  return (cause) => {
    if (cause instanceof MillraceError && cause.kind === 'unprocessable') throw cause;
    const message = `${what}: ${describeError(cause)}`;
    throw new MillraceError('ACTION_FAILED', { kind: 'internal', message, cause });
  };
}
