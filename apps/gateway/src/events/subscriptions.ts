import { isDeepStrictEqual } from 'node:util';
import { type AuditAction, MillraceError, type SubscriptionReceipt } from '@millrace/contracts';
import { type Caller, Launches } from '@millrace/launch';
import { Resources } from '@millrace/service';
import {
  changeCatalog,
  findSubscription,
  markGroupUnused,
  type Queryable,
  recordAudit,
  removeSubscription,
  saveSubscription,
  type StoredSubscription,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { Principal } from '../access/rules.js';
import { masked, unmasked, type WholeDefinition } from './subscription-definition.js';
import { SubscriptionGroups } from './subscription-groups.js';

/** Time for every event subscriber to leave a group: one that is still there would declare it again. */
const LEAVING_MS = 120_000;

@Injectable()
export class Subscriptions {
  constructor(
    private readonly resources: Resources,
    private readonly groups: SubscriptionGroups,
    private readonly launches: Launches,
  ) {}

  async get(
    name: string,
    db: Queryable = this.resources.database.pool,
  ): Promise<StoredSubscription> {
    const found = await findSubscription(db, name);
    if (found) return found;
    throw new MillraceError('NO_SUCH_SUBSCRIPTION', {
      kind: 'not-found',
      message: `There is no subscription named ${name}.`,
      remedy: 'See them with "millrace subscription list".',
    });
  }

  async save(
    sent: WholeDefinition,
    who: Principal,
    { replace, dryRun }: { replace: boolean; dryRun: boolean },
  ): Promise<SubscriptionReceipt> {
    const before = await findSubscription(this.resources.database.pool, sent.name);
    if (before && !replace) throw alreadyExists(sent.name);
    const definition = unmasked(sent, before);
    const isSame = isDeepStrictEqual(before, { ...before, ...definition });
    const receipt: SubscriptionReceipt = {
      outcome: isSame ? 'unchanged' : before ? 'updated' : 'created',
      definition: masked(definition),
      warnings: [],
    };
    if (isSame || dryRun) return receipt;

    const warnings = await this.check(definition, who);
    const store = (group: string): Promise<boolean> => this.store(definition, group, before, who);
    const stored = await (before?.destination === definition.destination
      ? store(before.group)
      : this.groups.withNew(definition, store));
    return stored ? { ...receipt, warnings } : this.save(sent, who, { replace, dryRun });
  }

  destroy(name: string, who: Caller): Promise<void> {
    return changeCatalog(this.resources.database, async (tx) => {
      const subscription = await this.get(name, tx);
      await removeSubscription(tx, name);
      await markGroupUnused(tx, subscription, LEAVING_MS);
      await audit(tx, 'DELETE', subscription, who);
    });
  }

  /** False if someone else has changed the subscription since it was read. */
  private store(
    definition: WholeDefinition,
    group: string,
    before: StoredSubscription | undefined,
    who: Caller,
  ): Promise<boolean> {
    return changeCatalog(this.resources.database, async (tx) => {
      if (!isDeepStrictEqual(await findSubscription(tx, definition.name), before)) return false;
      await saveSubscription(tx, { ...definition, group, createdBy: who.name });
      if (before && before.group !== group) await markGroupUnused(tx, before, LEAVING_MS);
      await audit(tx, before ? 'UPDATE' : 'CREATE', definition, who);
      return true;
    });
  }

  /** Refuses an action that could never work, and returns warnings about one that may not. */
  private async check({ action }: WholeDefinition, caller: Principal): Promise<string[]> {
    if (action.type === 'mail' && !this.resources.settings.smtpUrl)
      return ['The gateway has no --smtp-url. Mail is sent only if the event subscriber has one.'];
    if (action.type !== 'launch') return [];
    if (!caller.roles.includes('DEPLOY')) {
      throw new MillraceError('FORBIDDEN', {
        kind: 'forbidden',
        message: 'A subscription that launches a task also needs the role DEPLOY.',
      });
    }
    const request = { name: action.task, args: action.args, deploymentProps: action.properties };
    return (await this.launches.plan({ request, caller })).warnings;
  }
}

function audit(
  tx: Queryable,
  action: AuditAction,
  definition: WholeDefinition,
  who: Caller,
): Promise<void> {
  const data = JSON.stringify(masked(definition));
  return recordAudit(tx, [
    { operation: 'SUBSCRIPTION', action, subject: definition.name, data, createdBy: who.name },
  ]);
}

function alreadyExists(name: string): MillraceError {
  return new MillraceError('DUPLICATE_SUBSCRIPTION', {
    kind: 'conflict',
    message: `A subscription named ${name} exists already.`,
    remedy: 'Add --replace (or use PUT) to change it.',
  });
}
