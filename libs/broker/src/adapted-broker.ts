import type { Adapter, Envelope, Log } from './adapter.js';
import {
  Broker,
  type DeadLetters,
  type GroupOptions,
  type MessageHandler,
  type OutgoingMessage,
  type SubscribeOptions,
  type Subscription,
} from './broker.js';
import { Dispatcher } from './dispatcher.js';
import { checkMessage, checkNames } from './limits.js';

const DEFAULT_PREFETCH = 100;

/** The port, on top of any adapter. */
export class AdaptedBroker extends Broker {
  readonly deadLetters: DeadLetters;
  private readonly subscriptions = new Set<Subscription>();

  constructor(
    private readonly adapter: Adapter,
    private readonly log: Log,
  ) {
    super();
    this.deadLetters = adapter.deadLetters;
  }

  get connected(): boolean {
    return this.adapter.connected;
  }

  async publish(messages: OutgoingMessage[]): Promise<void> {
    const envelopes = messages.map(toEnvelope);
    envelopes.forEach(checkMessage);
    if (envelopes.length > 0) await this.adapter.publish(envelopes);
  }

  async declareGroup(destination: string, group: string, options?: GroupOptions): Promise<void> {
    checkNames(destination, group);
    await this.adapter.declareGroup({ destination, group, ...options });
  }

  async deleteGroup(destination: string, group: string): Promise<void> {
    await this.adapter.deleteGroup({ destination, group });
  }

  async subscribe(options: SubscribeOptions, handler: MessageHandler): Promise<Subscription> {
    checkNames(options.destination, options.group);
    const { partitions } = options;
    const queues = partitions && !this.adapter.dealsPartitions ? partitions.own : [undefined];
    const readers: Subscription[] = [];
    let closed: Promise<void> | undefined;
    const close = async (): Promise<void> => {
      await Promise.all(readers.map((reader) => reader.close()));
      this.subscriptions.delete(subscription);
    };
    const subscription: Subscription = {
      get listening() {
        return readers.every(({ listening }) => listening);
      },
      close: () => (closed ??= close()),
    };
    try {
      for (const partition of queues) readers.push(await this.read(options, partition, handler));
    } catch (error) {
      await close();
      throw error;
    }
    this.subscriptions.add(subscription);
    return subscription;
  }

  async close(): Promise<void> {
    await Promise.all([...this.subscriptions].map((subscription) => subscription.close()));
    await this.adapter.close();
  }

  private async read(
    options: SubscribeOptions,
    partition: number | undefined,
    handler: MessageHandler,
  ): Promise<Subscription> {
    const dispatcher = new Dispatcher(options, handler, this.log);
    const consumer = await this.adapter.consume({
      destination: options.destination,
      group: options.group,
      partition,
      partitions: options.partitions?.count,
      deadLetterName: options.deadLetterName,
      prefetch: options.prefetch ?? DEFAULT_PREFETCH,
      orderAcrossMembers: options.orderAcrossMembers ?? false,
      deliver: (delivery) => dispatcher.accept(delivery),
    });
    return {
      get listening() {
        return consumer.listening;
      },
      close: () => dispatcher.drain().then(() => consumer.close()),
    };
  }
}

function toEnvelope({
  destination,
  key,
  body,
  headers,
  ttlMs,
  partition,
}: OutgoingMessage): Envelope {
  return {
    destination,
    key: key ?? null,
    body: typeof body === 'string' ? Buffer.from(body) : body,
    headers: { contentType: 'application/json', ...headers },
    ttlMs,
    partition,
  };
}
