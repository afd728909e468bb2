import { MillraceError, type SubscriptionAction } from '@millrace/contracts';
import { parseLaunchRequest } from '@millrace/contracts/schemas';
import { fillPlaceholders, Launches, placeholderNames } from '@millrace/launch';
import { batchedLookUp, Resources } from '@millrace/service';
import { findDefinitions, findInheritedVariable } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { ReceivedEvent } from '../event.js';

type Launch = Extract<SubscriptionAction, { type: 'launch' }>;

/** The subscriptions whose launches led to an execution, separated by commas. */
const TRIGGERED_BY = 'MILLRACE_TRIGGERED_BY';
const FIELD = 'event.';

@Injectable()
export class LaunchAction {
  private readonly findDefinition = batchedLookUp(
    (names: string[]) => findDefinitions(this.resources.database.pool, names),
    ({ name }) => name,
  );

  constructor(
    private readonly resources: Resources,
    private readonly launches: Launches,
  ) {}

  async run(action: Launch, event: ReceivedEvent): Promise<void> {
    const { name } = event.subscription;
    const chain = await this.chainBehind(event);
    if (chain.includes(name)) {
      return this.resources.log(
        `Subscription ${name} launches nothing for an event that it caused itself: ${event.summary}`,
      );
    }
    const placeholders = await this.fieldsNamedBy(action, event);
    await this.launches.launch({
      request: parseLaunchRequest({
        name: action.task,
        args: action.args?.map((argument) => fillPlaceholders(argument, placeholders)),
        deploymentProps: action.properties,
        idempotencyKey: `subscription:${event.deliveryId}`,
        whenFull: 'queue',
      }),
      // The properties are those of the subscription's author, and were checked when it was saved.
      caller: { name: `subscription ${name}`, mayDefine: true },
      placeholders,
      env: { [TRIGGERED_BY]: [...chain, name].join() },
    });
  }

  private async chainBehind(event: ReceivedEvent): Promise<string[]> {
    const id = Number(event.field('executionId'));
    if (!Number.isSafeInteger(id)) return [];
    const chains = await findInheritedVariable(this.resources.database.pool, id, TRIGGERED_BY);
    return [...new Set(chains.flatMap((chain) => chain.split(',')))];
  }

  /** Only these are stored with the execution: the rest of an event may be large, or private. */
  private async fieldsNamedBy(
    { task, args = [], properties = {} }: Launch,
    event: ReceivedEvent,
  ): Promise<Record<string, string>> {
    const definition = await this.findDefinition(task);
    const texts = Object.values({ ...definition?.properties, ...properties });
    const names = [definition?.dsl ?? '', ...texts, ...args].flatMap(placeholderNames);
    const fields = names
      .filter((name) => name.startsWith(FIELD))
      .map((name) => [name, event.field(name.slice(FIELD.length)) ?? missingField(name, task)]);
    return Object.fromEntries(fields) as Record<string, string>;
  }
}

function missingField(name: string, task: string): never {
  throw new MillraceError('NO_SUCH_EVENT_FIELD', {
    kind: 'unprocessable',
    message: `The launch of ${task} needs \${${name}}, and the event has no such field.`,
    remedy: 'Correct the name, or narrow the subscription to the events that have it.',
  });
}
