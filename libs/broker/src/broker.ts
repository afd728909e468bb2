export interface OutgoingMessage {
  destination: string;
  /** Messages with one key reach a group in the order they were published. */
  key?: string | null;
  /** Sent as it is, labelled `application/json` unless the `contentType` header says otherwise. */
  body: string | Buffer;
  headers?: Record<string, string> | null;
  /** The broker may drop the message once it has waited this long. */
  ttlMs?: number;
  /** Where it goes in a partitioned group. Any other group gets it as usual. */
  partition?: { index: number; count: number };
}

export interface ReceivedMessage {
  destination: string;
  key: string | null;
  body: Buffer;
  headers: Record<string, string>;
  /** The same on every redelivery and different for every other message; null if the broker has none. */
  identity: string | null;
}

/** The names and defaults are Spring Cloud Stream's. */
export interface RetryOptions {
  /** Counts the first attempt. Default 3. An outage uses up none. */
  maxAttempts?: number;
  /** Milliseconds before the second attempt. Default 1000. */
  backOffInitialInterval?: number;
  /** Default 2. */
  backOffMultiplier?: number;
  /** Milliseconds. Default 10000. */
  backOffMaxInterval?: number;
}

export interface SubscribeOptions extends RetryOptions {
  destination: string;
  /**
   * Members of a group share its messages, which wait while no member is there. Without a group,
   * the subscriber gets its own copy of what is published while it listens.
   */
  group?: string;
  /** The most messages held at once; default 100. Those with one key are handled one after another. */
  prefetch?: number;
  /**
   * RabbitMQ deals a queue out to the members whatever the keys, so there order holds only within
   * a member. With this, one member reads while the others stand by. The other brokers ignore it.
   */
  orderAcrossMembers?: boolean;
  /**
   * Reads only its `own` partitions, except on Kafka, which deals them out itself. Messages
   * without a key are then handled one after another too.
   */
  partitions?: { count: number; own: number[] };
  deadLetterName?: GroupOptions['deadLetterName'];
}

export interface Subscription {
  /** False while the broker is out of reach. Without a group, what is published then is missed. */
  readonly listening: boolean;

  /** Takes no more messages, and waits for those being handled. */
  close(): Promise<void>;
}

export interface GroupName {
  destination: string;
  group: string;
}

export interface GroupOptions {
  /**
   * On Kafka a new group first reads all that its topic still holds. With this it starts at the
   * end, as it always does on the other brokers. A group that has a position keeps it.
   */
  fromNow?: boolean;
  /** Divides the group into this many partitions, as Spring Cloud Stream does. */
  partitions?: number;
  /** Another queue or topic for the dead letters, which `DeadLetters` does not look into. */
  deadLetterName?: string;
}

export interface DeadLetter extends Omit<ReceivedMessage, 'identity'> {
  reason: string;
}

/** The messages that a group gave up on. They stay until they are replayed or purged. */
export interface DeadLetters {
  /** The oldest ones, which stay where they are. */
  list(of: GroupName, limit: number): Promise<DeadLetter[]>;
  count(of: GroupName): Promise<number>;
  /** Hands them back to that group, and returns how many there were. */
  replay(of: GroupName): Promise<number>;
  /** Deletes them, and returns how many there were. */
  purge(of: GroupName): Promise<number>;
}

export type MessageHandler = (message: ReceivedMessage) => Promise<void>;

/** An abstract class rather than an interface, so that Nest can inject by it. */
export abstract class Broker {
  abstract readonly connected: boolean;

  abstract readonly deadLetters: DeadLetters;

  /**
   * Resolves once the broker has made all of the messages durable. After a failure some may have
   * been published. A MillraceError of a kind other than 'unavailable' means that the broker will
   * never take one of them.
   */
  abstract publish(messages: OutgoingMessage[]): Promise<void>;

  /**
   * Makes messages wait for a group before any member has run. If the broker is out of reach, the
   * group is declared when it returns, before anything is published from here.
   */
  abstract declareGroup(destination: string, group: string, options?: GroupOptions): Promise<void>;

  /** Forgets a group that has no members left, with its waiting messages and its dead letters. */
  abstract deleteGroup(destination: string, group: string): Promise<void>;

  /**
   * A message is acknowledged only after its handler has resolved. A handler that throws is tried
   * again: without limit in an outage, never for a MillraceError that blames the message, otherwise
   * up to `maxAttempts`. Then the message becomes a dead letter or, without a group, is dropped.
   * If the broker is out of reach, this resolves and the subscription starts when it returns.
   */
  abstract subscribe(options: SubscribeOptions, handler: MessageHandler): Promise<Subscription>;

  /** Closes every subscription first. */
  abstract close(): Promise<void>;
}
