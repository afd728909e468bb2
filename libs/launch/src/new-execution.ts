import {
  type LaunchRequest,
  mapValues,
  maskArguments,
  maskProperties,
  type Plan,
} from '@millrace/contracts';
import type { PlatformSettings } from '@millrace/settings';
import type { NewExecution } from '@millrace/store';
import type { Caller } from './caller.js';
import { invalidLaunch } from './errors.js';
import { checkStartable } from './limits.js';
import { fillPlaceholders } from './placeholders.js';
import { relaxedValue } from './properties.js';

const EVENT_DESTINATION = 'spring.cloud.stream.bindings.task-events.destination';
/** Kafka's rule for a topic's name, which is the strictest of the brokers'. */
const DESTINATION_NAME = /^\w[\w.-]{0,199}$/;
const RESERVED_DESTINATION = /^(millrace-|amq\.|task-launch-requests$)/;

const SHOWN_ARGUMENT_LENGTH = 2500;
const SHOWN_ARGUMENTS_LENGTH = 32_000;

export interface LaunchOrder {
  request: LaunchRequest;
  caller: Caller;
  parentId?: number;
  /** Values for `${name}` in properties. */
  placeholders?: Record<string, string>;
  /** Further variables for the task. */
  env?: Record<string, string>;
}

/** The row for a plan, once it is known to be one that can start. */
export function newExecution(
  { request, caller, parentId }: LaunchOrder,
  plan: Plan,
  platform: PlatformSettings,
): NewExecution {
  const process = plan.kind === 'process' ? plan : undefined;
  if (process) checkStartable(process);
  const eventArguments = shortened(maskArguments(plan.args));
  return {
    name: request.name,
    kind: plan.kind,
    type: taskTypeOf(plan),
    platform: platform.name,
    priority: plan.policy?.priority ?? 0,
    capacity: process?.policy.capacity,
    availabilityGroup: process?.policy.availabilityGroup,
    launcherLabels: process?.policy.launcherLabels,
    heldBack: (plan.policy?.lock ?? process?.policy.readyCheck) && true,
    refuseAbove: process && request.whenFull === 'refuse' ? platform.maxConcurrentTasks : null,
    parentId: parentId ?? null,
    idempotencyKey: request.idempotencyKey ?? null,
    taskId: request.taskId ?? null,
    correlationId: request.correlationId ?? null,
    generation: `boot${process?.app.bootVersion ?? '2'}`,
    eventDestination: eventDestination(plan),
    eventArguments,
    plan,
    auditData: JSON.stringify({
      commandLineArgs: eventArguments,
      taskDeploymentProperties: maskProperties(plan.launchProperties),
    }),
    createdBy: caller.name,
  };
}

export function taskTypeOf(plan: Plan): string | null {
  return plan.policy?.type ?? (plan.kind === 'process' ? plan.app.name : null);
}

/** The properties as people may see them: placeholders filled in, secrets not. */
export function shownProperties(plan: Plan): Record<'app' | 'deployer', Record<string, string>> {
  if (plan.kind === 'graph')
    return {
      app: {},
      deployer: maskProperties({ ...plan.savedProperties, ...plan.launchProperties }),
    };
  return {
    app: maskProperties(
      mapValues(plan.appProperties, ({ value }) => fillPlaceholders(value, plan.placeholders)),
    ),
    deployer: maskProperties(mapValues(plan.deployerProperties, ({ value }) => value)),
  };
}

function eventDestination(plan: Plan): string | null {
  const name =
    plan.kind === 'process' ? relaxedValue(plan.appProperties, EVENT_DESTINATION) : undefined;
  if (name === undefined) return null;
  if (DESTINATION_NAME.test(name) && !RESERVED_DESTINATION.test(name)) return name;
  throw invalidLaunch(
    `Events cannot be sent to "${name}".`,
    'Use up to 200 letters, digits, ".", "_" and "-", and none of the destinations that Millrace reads.',
  );
}

/** Every event repeats the arguments, and a broker refuses a message that is too large. */
function shortened(args: string[]): string[] {
  const shown: string[] = [];
  let length = 0;
  for (const argument of args) {
    if (length > SHOWN_ARGUMENTS_LENGTH) return [...shown, '…'];
    const cut =
      argument.length > SHOWN_ARGUMENT_LENGTH
        ? `${argument.slice(0, SHOWN_ARGUMENT_LENGTH)}…`
        : argument;
    shown.push(cut);
    length += cut.length + 3;
  }
  return shown;
}
