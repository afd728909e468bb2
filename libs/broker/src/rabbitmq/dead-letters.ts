import type { Channel, Message } from 'amqplib';
import type { Failure, QueueName } from '../adapter.js';
import type { DeadLetter, DeadLetters, GroupName } from '../broker.js';
import { REASON, STACK, toDeadLetter, withoutFailure } from '../remote/dead-letter-headers.js';
import type { Publisher } from './publisher.js';
import { DEAD_LETTER_EXCHANGE, deadLetterQueueOf, queueOf, type Topology } from './topology.js';
import { copyOf, toReceived } from './wire.js';

const REPLAY_BATCH = 100;

/** The queue `D.G.dlq`, filled as Spring's `republishToDlq` fills it. */
export class RabbitMqDeadLetters implements DeadLetters {
  constructor(
    private readonly topology: Topology,
    private readonly publisher: Publisher,
  ) {}

  async add(of: QueueName, message: Message, { reason, stack }: Failure): Promise<void> {
    // Each time: were the queue deleted meanwhile, RabbitMQ would confirm the copy and drop it.
    await this.topology.declareDeadLetters(of);
    const options = copyOf(message, {
      ...message.properties.headers,
      [REASON]: reason,
      [STACK]: stack,
      'x-original-exchange': of.destination,
      'x-original-routingKey': message.fields.routingKey,
    });
    const { content } = message;
    await this.publisher.send([
      { exchange: DEAD_LETTER_EXCHANGE, routingKey: queueOf(of), content, options },
    ]);
  }

  async count(of: GroupName): Promise<number> {
    return (await this.topology.inspect(deadLetterQueueOf(of)))?.messageCount ?? 0;
  }

  async list(of: GroupName, limit: number): Promise<DeadLetter[]> {
    if ((await this.count(of)) === 0) return [];
    // Closing the channel puts what it took back in its place.
    const messages = await this.topology.withChannel((channel) => take(channel, of, limit));
    return messages.map((message) => toDeadLetter(toReceived(of.destination, message)));
  }

  async replay(of: GroupName): Promise<number> {
    // No more than there are now, or a message that fails again would go round for ever.
    const wanted = await this.count(of);
    const partitioned = wanted > 0 && (await this.isPartitioned(of));
    if (wanted > 0 && !partitioned) await this.topology.declareGroup(of);
    let replayed = 0;
    while (replayed < wanted) {
      const moved = await this.replaySome(
        of,
        partitioned,
        Math.min(REPLAY_BATCH, wanted - replayed),
      );
      if (moved === 0) break;
      replayed += moved;
    }
    return replayed;
  }

  async purge(of: GroupName): Promise<number> {
    if ((await this.count(of)) === 0) return 0;
    const queue = deadLetterQueueOf(of);
    return (await this.topology.withChannel((channel) => channel.purgeQueue(queue))).messageCount;
  }

  /** Its partitions' queues exist, and nobody reads the one from a time without them. */
  private async isPartitioned(of: GroupName): Promise<boolean> {
    if (!(await this.topology.inspect(queueOf({ ...of, partition: 0 })))) return false;
    return !(await this.topology.inspect(queueOf(of)))?.consumerCount;
  }

  private replaySome(of: GroupName, partitioned: boolean, limit: number): Promise<number> {
    return this.topology.withChannel(async (channel) => {
      const messages = await take(channel, of, limit);
      await this.publisher.send(
        // The nameless exchange reaches one queue, so the other groups see nothing.
        messages.map((message) => ({
          exchange: '',
          routingKey: queueOf(partitioned ? { ...of, partition: partitionOf(of, message) } : of),
          content: message.content,
          options: copyOf(message, withoutFailure(message.properties.headers ?? {})),
        })),
      );
      channel.ackAll();
      return messages.length;
    });
  }
}

/** It was first sent as `D-i`. One that has been replayed before was sent to its queue, `D.G-i`. */
function partitionOf({ destination }: GroupName, { properties }: Message): number {
  const routingKey = String(properties.headers?.['x-original-routingKey']);
  return Number(/-(\d+)$/.exec(routingKey.slice(destination.length))?.[1] ?? 0);
}

async function take(channel: Channel, of: GroupName, limit: number): Promise<Message[]> {
  const messages: Message[] = [];
  while (messages.length < limit) {
    const message = await channel.get(deadLetterQueueOf(of));
    if (!message) break;
    messages.push(message);
  }
  return messages;
}
