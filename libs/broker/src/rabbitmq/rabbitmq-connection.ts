import { describeError } from '@millrace/contracts';
import amqp, { type Channel, type ChannelModel } from 'amqplib';
import { type Envelope, type Log, queuesOf } from '../adapter.js';
import type { GroupName, GroupOptions } from '../broker.js';
import type { BrokerAddress } from '../remote/broker-url.js';
import { explainTls, loginRefused } from '../remote/errors.js';
import type { Closable } from '../remote/keeper.js';
import type { Connection, RemoteConsumeOptions } from '../remote/remote-adapter.js';
import { RabbitMqDeadLetters } from './dead-letters.js';
import { Publisher } from './publisher.js';
import { ignore, queueOf, Topology } from './topology.js';
import { toPublication, toReceived } from './wire.js';

const HEARTBEAT_SECONDS = 10;
const CONNECT_LIMIT_MS = 10_000;

export async function dial(
  address: BrokerAddress,
  lifetime: AbortController,
  log: Log,
): Promise<Connection> {
  // Short of memory or disk, RabbitMQ stops reading from publishers. On a connection of their own,
  // acknowledgements still get through, and so the queues can drain.
  const outgoing = await connectToAny(address, lifetime);
  const incoming = await connectToAny(address, lifetime);
  outgoing.on('blocked', (reason) => log(`${address.label} holds back publishers: ${reason}.`));
  return new RabbitMqConnection(outgoing, incoming);
}

async function connectToAny(
  address: BrokerAddress,
  lifetime: AbortController,
): Promise<ChannelModel> {
  const { hosts, login, path, tls, options } = address;
  const heartbeat = Number(options.get('heartbeat') ?? HEARTBEAT_SECONDS);
  const target = { protocol: tls ? 'amqps' : 'amqp', ...login, vhost: path, heartbeat };
  const socket = { ...tls, noDelay: true, timeout: CONNECT_LIMIT_MS, signal: lifetime.signal };
  let failure: unknown;
  for (const { host: hostname, port } of hosts) {
    lifetime.signal.throwIfAborted();
    try {
      const connection = await amqp.connect({ ...target, hostname, port }, socket);
      const lose = (error?: Error): void => lifetime.abort(error ?? new Error('Connection closed'));
      return connection.on('error', lose).on('close', lose);
    } catch (error) {
      failure = error;
    }
  }
  const detail = describeError(failure);
  if (detail.includes('ACCESS-REFUSED'))
    throw loginRefused(address, 'the password is not accepted.');
  if (detail.includes('Expected ConnectionOpenOk'))
    throw loginRefused(address, `the virtual host "${path || '/'}" is missing or closed to it.`);
  throw explainTls(address, failure);
}

class RabbitMqConnection implements Connection {
  readonly deadLetters: RabbitMqDeadLetters;
  private readonly topology: Topology;
  private readonly publisher: Publisher;
  private readonly exchanges = new Set<string>();

  constructor(
    private readonly outgoing: ChannelModel,
    private readonly incoming: ChannelModel,
  ) {
    this.topology = new Topology(incoming);
    // A refusal may mean that an exchange has been deleted.
    this.publisher = new Publisher(outgoing, () => this.exchanges.clear());
    this.deadLetters = new RabbitMqDeadLetters(this.topology, this.publisher);
  }

  async publish(messages: Envelope[]): Promise<void> {
    const publications = messages.map(toPublication);
    for (const { exchange } of publications) {
      if (this.exchanges.has(exchange)) continue;
      await this.topology.declareDestination(exchange);
      this.exchanges.add(exchange);
    }
    await this.publisher.send(publications);
  }

  async declareGroup(name: GroupName & GroupOptions): Promise<void> {
    for (const queue of queuesOf(name)) await this.topology.declareGroup(queue);
  }

  deleteGroup(name: GroupName): Promise<void> {
    return this.topology.deleteGroup(name);
  }

  async consume(
    options: RemoteConsumeOptions,
    lifetime: AbortController,
  ): Promise<Closable | undefined> {
    const {
      destination,
      group,
      partition,
      deadLetterName,
      orderAcrossMembers: exclusive,
    } = options;
    const name = { destination, group: group ?? options.anonymousGroup, partition, deadLetterName };
    const queue = queueOf(name);
    if (exclusive && (await this.topology.inspect(queue))?.consumerCount) return undefined;
    if (group === undefined) await this.topology.declareDestination(destination);
    else await this.topology.declareGroup(name);

    const channel = await this.openChannel(lifetime);
    if (group === undefined) {
      await channel.assertQueue(queue, { durable: false, exclusive: true, autoDelete: true });
      await channel.bindQueue(queue, destination, '#');
    }
    await channel.prefetch(options.prefetch);
    const { signal: revoked } = lifetime;
    try {
      await channel.consume(
        queue,
        (message) => {
          if (!message) return lifetime.abort(new Error(`The queue ${queue} was deleted.`));
          options.deliver({
            message: toReceived(destination, message),
            revoked,
            acknowledge: () => {
              try {
                channel.ack(message);
              } catch (closed) {
                lifetime.abort(closed);
              }
            },
            deadLetter: (failure) => this.deadLetters.add(name, message, failure),
          });
        },
        { exclusive },
      );
    } catch (error) {
      // Another member was quicker.
      if (describeError(error).includes('in exclusive use')) return undefined;
      throw error;
    }
    channel.on('error', (error) => lifetime.abort(error));
    channel.on('close', () => lifetime.abort(new Error('Channel closed')));
    return channel;
  }

  async close(): Promise<void> {
    await Promise.all([this.outgoing.close(), this.incoming.close()]);
  }

  private async openChannel({ signal }: AbortController): Promise<Channel> {
    const channel = await this.incoming.createChannel();
    const close = (): void => void channel.close().catch(ignore);
    channel.on('error', ignore);
    if (signal.aborted) close();
    else signal.addEventListener('abort', close);
    return channel;
  }
}
