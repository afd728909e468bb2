import type {
  DeadLetters,
  GroupName,
  GroupOptions,
  OutgoingMessage,
  ReceivedMessage,
} from './broker.js';

export type Log = (message: string) => void;

/** An outgoing message with its defaults filled in. */
export interface Envelope extends Omit<ReceivedMessage, 'identity'> {
  ttlMs?: number;
  partition?: OutgoingMessage['partition'];
}

/** A group or, on a broker that keeps each partition in a queue of its own, one partition of it. */
export interface QueueName extends GroupName, GroupOptions {
  partition?: number;
}

export function queuesOf(name: GroupName & GroupOptions): QueueName[] {
  if (!name.partitions) return [name];
  return Array.from({ length: name.partitions }, (_, partition) => ({ ...name, partition }));
}

export interface Delivery {
  message: ReceivedMessage;
  /** Fires when the broker has taken the message back, as it does when a connection ends. */
  revoked: AbortSignal;
  acknowledge(): void;
  /** Makes a durable copy among the group's dead letters. */
  deadLetter(failure: Failure): Promise<void>;
}

export interface Failure {
  reason: string;
  code: string;
  stack: string;
}

export interface ConsumeOptions extends Pick<
  QueueName,
  'partitions' | 'partition' | 'deadLetterName'
> {
  destination: string;
  group: string | undefined;
  /** The most deliveries that may be unacknowledged. */
  prefetch: number;
  orderAcrossMembers: boolean;
  deliver(delivery: Delivery): void;
}

export interface Consumer {
  readonly listening: boolean;
  /** Sends the last acknowledgements, and hands every other delivery back. */
  close(): Promise<void>;
}

/** What differs between brokers. Order, retry and draining are built on it, once. */
export interface Adapter {
  /** Whether the broker shares a group's partitions among its members, who then name none. */
  readonly dealsPartitions: boolean;
  readonly connected: boolean;
  readonly deadLetters: DeadLetters;
  publish(messages: Envelope[]): Promise<void>;
  declareGroup(name: GroupName & GroupOptions): Promise<void>;
  deleteGroup(name: GroupName): Promise<void>;
  consume(options: ConsumeOptions): Promise<Consumer>;
  close(): Promise<void>;
}
