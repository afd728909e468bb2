import {
  checkUserDestination,
  EXECUTION_STATES,
  MASK,
  mapValues,
  maskArguments,
  maskProperties,
  maskValue,
  MillraceError,
  type SubscriptionAction,
  type SubscriptionDefinition,
  TASK_EVENTS,
} from '@millrace/contracts';
import { Name, parseWith, Properties, Text } from '@millrace/contracts/schemas';
import { secretNames } from '@millrace/launch';
import { isSecretName } from '@millrace/service';
import { z } from 'zod';

export type WholeDefinition = Required<SubscriptionDefinition>;

const TASK_STATES: string[] = [...EXECUTION_STATES, 'refused'];
/** These do not say which execution sent them, so a loop through them could not be seen. */
const BATCH_DESTINATION = /^((job|step)-execution|chunk|item-(read|process|write)|skip)-events$/;

const isReference = (text: string): boolean => /^\$\{secret:[^${}]*\}$/.test(text);

const MayBeSecret = Text.min(1)
  .max(4096)
  .refine(
    (text) => secretNames(text).every((name) => isReference(text) && isSecretName(name)),
    'a secret must be the whole value, as in ${secret:HOOK_KEY}',
  );

const Action = z.discriminatedUnion('type', [
  z.strictObject({ type: z.literal('log') }),
  z.strictObject({
    type: z.literal('webhook'),
    url: MayBeSecret.refine(
      (url) => isReference(url) || /^https?:$/.test(URL.parse(url)?.protocol ?? ''),
      'expected an http or https URL',
    ),
    key: MayBeSecret,
    timeoutSeconds: z.number().positive().max(60).default(10),
  }),
  z.strictObject({
    type: z.literal('mail'),
    to: z
      .array(z.email({ pattern: z.regexes.html5Email }))
      .min(1)
      .max(100),
  }),
  z.strictObject({
    type: z.literal('launch'),
    task: Name,
    args: z.array(Text).default([]),
    properties: Properties.default({}),
  }),
]);

// The lengths leave room for both names, and the group's suffix, in a broker's 200 bytes.
export const Definition = z.strictObject({
  name: z.string().regex(/^\w[\w.-]{0,62}$/, 'use up to 63 letters, digits, ".", "_" and "-"'),
  destination: Text.max(118).default(TASK_EVENTS),
  taskNames: z.array(Name).max(1000).default([]),
  states: z.array(Name.toLowerCase()).max(100).default([]),
  action: Action,
  maxAttempts: z.int().min(1).max(10).default(5),
});

/** What a reply adds to a definition, so that one can be sent back as it was read. */
const Added = z.looseObject({}).transform(({ group, createdBy, createdOn, _links, ...own }) => own);

export function parseDefinition(input: unknown): WholeDefinition {
  const definition = parseWith(Added.pipe(Definition), input, {
    subject: 'The subscription',
    remedy:
      'Send an object such as {"name":"failures","states":["failed"],"action":{"type":"log"}}.',
  });
  const { destination, states, action } = definition;
  checkUserDestination(destination);
  const unknown = states.find((state) => !TASK_STATES.includes(state));
  if (destination === TASK_EVENTS && unknown)
    throw invalid(`No task event has the state "${unknown}".`, `Use ${TASK_STATES.join(', ')}.`);
  if (action.type === 'launch' && BATCH_DESTINATION.test(destination)) {
    throw invalid(
      `A launch on ${destination} could trigger itself without end.`,
      `Launch on the ${TASK_EVENTS} of the job's task.`,
    );
  }
  return definition;
}

/** The definition alone, as people may see it. */
export function masked(definition: WholeDefinition): WholeDefinition {
  const { name, destination, taskNames, states, action, maxAttempts } = definition;
  return { name, destination, taskNames, states, action: maskedAction(action), maxAttempts };
}

function maskedAction(action: SubscriptionAction): SubscriptionAction {
  if (action.type === 'webhook') {
    const { key, url } = action;
    return { ...action, url: maskValue('', url), key: isReference(key) ? key : MASK };
  }
  if (action.type !== 'launch') return action;
  const { args = [], properties = {} } = action;
  return { ...action, args: maskArguments(args), properties: maskProperties(properties) };
}

/** Puts back the stored value of each field that was sent as a reply shows it. */
export function unmasked(sent: WholeDefinition, stored?: WholeDefinition): WholeDefinition {
  const restore = (value: unknown, shown: unknown, real: unknown): unknown => {
    if (typeof value === 'object' && value !== null) {
      const part = (each: unknown, key: string | number): unknown =>
        restore(each, Object(shown)[key], Object(real)[key]);
      return Array.isArray(value)
        ? value.map(part)
        : mapValues(value as Record<string, unknown>, part);
    }
    if (value === shown) return real;
    if (!String(value).includes(MASK)) return value;
    throw invalid(
      `The subscription ${sent.name} holds ${MASK} in place of a value that is not stored here.`,
      'Give the value itself, or a reference such as ${secret:NAME}.',
    );
  };
  const action = restore(sent.action, stored && maskedAction(stored.action), stored?.action);
  return { ...sent, action: action as SubscriptionAction };
}

function invalid(message: string, remedy: string): MillraceError {
  return new MillraceError('INVALID_SUBSCRIPTION', { kind: 'invalid', message, remedy });
}
