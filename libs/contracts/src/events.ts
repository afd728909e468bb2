import { MillraceError } from './errors.js';

/** Where a `DeadLetterAlert` is published. */
export const DEAD_LETTER_EVENTS = 'dead-letter-events';
/** The group as which launchers read launch requests. */
export const LAUNCHER_GROUP = 'millrace';

export type SubscriptionAction =
  | { type: 'log' }
  | {
      type: 'webhook';
      url: string;
      /** Signs each call. A reply shows a `${secret:NAME}`, and masks anything else. */
      key: string;
      /** Default 10. */
      timeoutSeconds?: number;
    }
  | { type: 'mail'; to: string[] }
  | {
      type: 'launch';
      task: string;
      /** These and the properties may name the event's fields, as in `${event.taskName}`. */
      args?: string[];
      properties?: Record<string, string>;
    };

export interface SubscriptionDefinition {
  name: string;
  /** Default `task-events`. */
  destination?: string;
  /** Patterns in which `*` stands for any text. None means every task. */
  taskNames?: string[];
  /** None means every state. */
  states?: string[];
  action: SubscriptionAction;
  /** Counts the first attempt. Default 5. */
  maxAttempts?: number;
}

export interface SubscriptionResource extends Required<SubscriptionDefinition> {
  /** Its group on the broker, which holds its waiting events and its dead letters. */
  group: string;
  createdBy: string | null;
  createdOn: string;
}

export interface SubscriptionReceipt {
  outcome: 'created' | 'updated' | 'unchanged';
  /** What it is now or, after a dry run, would be. Secrets are masked. */
  definition: Required<SubscriptionDefinition>;
  warnings: string[];
}

export interface MessageResource {
  key: string | null;
  headers: Record<string, string>;
  /** The bytes, read as UTF-8. */
  body: string;
}

export interface DeadLetterResource extends MessageResource {
  reason: string;
}

export interface ConsumerGroup {
  destination: string;
  group: string;
}

export interface OwnedGroup extends ConsumerGroup {
  /** Who reads it, such as `subscription alerts`. */
  owner: string;
}

export interface DeadLetterGroupResource extends OwnedGroup {
  count: number;
}

/** A message on `dead-letter-events`. */
export interface DeadLetterAlert extends DeadLetterGroupResource {
  eventId: string;
  state: 'alert';
  threshold: number;
  reason: string;
}

/** A message on `task-events` about a launch request with a correlation id that launched nothing. */
export interface RefusalEvent {
  eventId: string;
  state: 'refused';
  executionId: null;
  taskName: string | null;
  correlationId: string;
  errorCode: string;
  errorMessage: string;
  reason: string;
}

/** Refuses a name that some broker could not use, and those on which the services call each other. */
export function checkUserDestination(destination: string): void {
  if (/^(error\.)?millrace-/.test(destination)) {
    throw new MillraceError('INTERNAL_DESTINATION', {
      kind: 'forbidden',
      message: `"${destination}" is internal to Millrace.`,
      remedy: 'Use a destination whose name does not start with "millrace-".',
    });
  }
  if (/^\w[\w.-]{0,199}$/.test(destination)) return;
  throw new MillraceError('INVALID_DESTINATION', {
    kind: 'invalid',
    message: `"${destination}" is not a destination's name.`,
    remedy: 'Use up to 200 letters, digits, ".", "_" and "-".',
  });
}

export function cannotListen(destination: string): MillraceError {
  return new MillraceError('BROKER_UNAVAILABLE', {
    kind: 'unavailable',
    message: `Cannot listen to ${destination}: the broker is out of reach.`,
  });
}
