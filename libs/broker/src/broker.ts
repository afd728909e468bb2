export interface OutgoingMessage {
  destination: string;
  /** Messages with one key reach a group in the order they were published. */
  key?: string | null;
  /** Sent as it is, labelled `application/json` unless the `contentType` header says otherwise. */
  body: string | Buffer;
  headers?: Record<string, string> | null;
}

export interface ReceivedMessage {
  destination: string;
  key: string | null;
  body: Buffer;
  headers: Record<string, string>;
  /** The same on every redelivery and different for every other message; null if the broker has none. */
  identity: string | null;
}

export interface SubscribeOptions {
  destination: string;
  /**
   * Members of a group share its messages, which wait while no member is there. Without a group,
   * the subscriber gets its own copy of what is published while it listens.
   */
  group?: string;
  /** The most messages being handled at once. Those with one key are handled one after another. */
  prefetch?: number;
}

export interface Subscription {
  /** Takes no more messages, and waits for those being handled. */
  close(): Promise<void>;
}

/** An abstract class rather than an interface, so that Nest can inject by it. */
export abstract class Broker {
  /** Resolves once the broker has made all of the messages durable. */
  abstract publish(messages: OutgoingMessage[]): Promise<void>;

  /** A message is acknowledged only after its handler has resolved. */
  abstract subscribe(
    options: SubscribeOptions,
    handler: (message: ReceivedMessage) => Promise<void>,
  ): Promise<Subscription>;

  abstract close(): Promise<void>;
}
