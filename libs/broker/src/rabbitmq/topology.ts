import { describeError, MillraceError } from '@millrace/contracts';
import type { Channel, ChannelModel } from 'amqplib';
import type { QueueName } from '../adapter.js';
import type { GroupName } from '../broker.js';
import { invalidName } from '../limits.js';

export const DEAD_LETTER_EXCHANGE = 'DLX';

export const queueOf = ({ destination, group, partition }: QueueName): string =>
  `${destination}.${group}${partition === undefined ? '' : `-${partition}`}`;
export const deadLetterQueueOf = ({ destination, group, deadLetterName }: QueueName): string =>
  deadLetterName ?? `${destination}.${group}.dlq`;

/** AMQP's reply codes. */
export const ACCESS_REFUSED = 403;
const NOT_FOUND = 404;
const PRECONDITION_FAILED = 406;

export function replyCode(error: unknown): unknown {
  return (Object(error) as { code?: unknown }).code;
}

/**
 * Spring Cloud Stream's exchanges and queues. One that exists is used as it is, since RabbitMQ
 * refuses a declaration with other arguments, such as those of a quorum queue or `autoBindDlq`.
 */
export class Topology {
  private turn: Promise<unknown> = Promise.resolve();

  constructor(private readonly connection: ChannelModel) {}

  async declareDestination(destination: string): Promise<void> {
    if (destination.startsWith('amq.'))
      throw invalidName(destination, 'RabbitMQ reserves the names that start with "amq.".');
    await this.declareExchange(destination, 'topic');
  }

  async declareGroup(name: QueueName): Promise<void> {
    const { destination, group, partition } = name;
    await this.declareDestination(destination);
    await this.declareQueue(
      queueOf(name),
      destination,
      partition === undefined ? '#' : `${destination}-${partition}`,
    );
    await this.declareDeadLetters(name);
    // The queue from before the group had partitions would go on filling.
    const whole = queueOf({ destination, group });
    if (partition === 0 && (await this.inspect(whole)))
      await this.withChannel((channel) => channel.unbindQueue(whole, destination, '#'));
  }

  async declareDeadLetters(name: QueueName): Promise<void> {
    await this.declareExchange(DEAD_LETTER_EXCHANGE, 'direct');
    await this.declareQueue(deadLetterQueueOf(name), DEAD_LETTER_EXCHANGE, queueOf(name));
  }

  async deleteGroup(name: GroupName): Promise<void> {
    for (let partition = 0; await this.inspect(queueOf({ ...name, partition })); partition++)
      await this.withChannel((channel) => channel.deleteQueue(queueOf({ ...name, partition })));
    await this.withChannel(async (channel) => {
      await channel.deleteQueue(queueOf(name));
      await channel.deleteQueue(deadLetterQueueOf(name));
    });
  }

  /** Undefined if there is no such queue. */
  inspect(queue: string): Promise<{ messageCount: number; consumerCount: number } | undefined> {
    return this.withChannel((channel) => channel.checkQueue(queue)).catch((error: unknown) =>
      replyCode(error) === NOT_FOUND ? undefined : Promise.reject(error),
    );
  }

  /** A refusal closes its channel, so each piece of work has its own, one at a time. */
  withChannel<T>(work: (channel: Channel) => Promise<T>): Promise<T> {
    const result = this.turn.then(async () => {
      const channel = await this.connection.createChannel();
      channel.on('error', ignore);
      try {
        return await work(channel);
      } catch (error) {
        throw replyCode(error) === ACCESS_REFUSED ? accessRefused(error) : error;
      } finally {
        await channel.close().catch(ignore);
      }
    });
    this.turn = result.catch(ignore);
    return result;
  }

  private async declareExchange(exchange: string, type: string): Promise<void> {
    try {
      await this.withChannel((channel) => channel.assertExchange(exchange, type));
    } catch (error) {
      // The bindings of an exchange of another type could match nothing, without a word.
      if (describeError(error).includes("inequivalent arg 'type'")) throw wrongType(exchange, type);
      if (replyCode(error) === PRECONDITION_FAILED) return;
      // A user may be allowed to use an exchange but not to declare it.
      await this.withChannel((channel) => channel.checkExchange(exchange)).catch(() =>
        Promise.reject(error),
      );
    }
  }

  private async declareQueue(queue: string, exchange: string, pattern: string): Promise<void> {
    const exists = await this.inspect(queue);
    await this.withChannel(async (channel) => {
      if (!exists) await channel.assertQueue(queue);
      await channel.bindQueue(queue, exchange, pattern);
    });
  }
}

export function accessRefused(cause: unknown): MillraceError {
  return new MillraceError('BROKER_ACCESS_REFUSED', {
    kind: 'forbidden',
    message: describeError(cause),
    remedy: "Grant Millrace's user the configure, write and read permissions on that name.",
  });
}

function wrongType(exchange: string, type: string): MillraceError {
  return new MillraceError('WRONG_EXCHANGE_TYPE', {
    kind: 'conflict',
    message: `The exchange "${exchange}" exists, but is not a ${type} exchange.`,
    remedy: `Declare it as a durable ${type} exchange, or delete it so that Millrace can.`,
  });
}

/** For errors that also reach the call that caused them. */
export function ignore(): void {}
