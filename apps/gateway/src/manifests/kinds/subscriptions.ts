import type { SubscriptionDefinition } from '@millrace/contracts';
import { noSuchDefinition, Planner } from '@millrace/launch';
import { Database, listSubscriptions } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { Principal, Role } from '../../access/rules.js';
import { masked, parseDefinition } from '../../events/subscription-definition.js';
import { Subscriptions } from '../../events/subscriptions.js';
import { hideProperties } from '../hiding.js';
import { briefly, type Future, type Kind } from '../kind.js';

type Subscription = Required<SubscriptionDefinition>;

@Injectable()
export class SubscriptionKind implements Kind<Subscription> {
  readonly name = 'subscriptions';
  readonly blame = {
    INVALID_DESTINATION: 'destination',
    INTERNAL_DESTINATION: 'destination',
    NO_SUCH_TASK_DEFINITION: 'action',
    INVALID_LAUNCH: 'action',
  };

  constructor(
    private readonly database: Database,
    private readonly subscriptions: Subscriptions,
    private readonly planner: Planner,
  ) {}

  roles(change: string, { action }: Subscription): Role[] {
    if (change === 'delete') return ['DESTROY'];
    return action.type === 'launch' ? ['CREATE', 'DEPLOY'] : ['CREATE'];
  }

  async read(): Promise<Subscription[]> {
    const stored = await listSubscriptions(this.database.pool);
    return stored.map(({ group, createdBy, createdAt, ...definition }) => definition);
  }

  complete(subscription: Subscription): Subscription {
    return parseDefinition(subscription);
  }

  show(subscription: Subscription): object {
    const { action } = subscription;
    const shown = masked(subscription);
    const ownAction =
      action.type === 'launch'
        ? { ...shown.action, properties: hideProperties(action.properties ?? {}) }
        : shown.action;
    return briefly({ ...shown, action: briefly(ownAction) });
  }

  async check({ action }: Subscription, { tasks }: Future, caller: Principal): Promise<string[]> {
    if (action.type !== 'launch') return [];
    const definition = tasks.get(action.task);
    if (!definition) throw noSuchDefinition(action.task);
    const request = { name: action.task, args: action.args, deploymentProps: action.properties };
    return (await this.planner.plan({ request, caller }, definition)).warnings;
  }

  async save(subscription: Subscription, _: unknown, who: Principal): Promise<void> {
    await this.subscriptions.save(subscription, who, { replace: true, dryRun: false });
  }

  remove({ name }: Subscription, who: Principal): Promise<void> {
    return this.subscriptions.destroy(name, who);
  }
}
