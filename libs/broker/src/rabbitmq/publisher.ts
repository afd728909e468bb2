import { describeError } from '@millrace/contracts';
import type { ChannelModel, ConfirmChannel } from 'amqplib';
import { tooLarge } from '../limits.js';
import { ACCESS_REFUSED, accessRefused, replyCode } from './topology.js';
import type { Publication } from './wire.js';

interface Line {
  channel: ConfirmChannel;
  /** Why RabbitMQ closed the channel. */
  refusal?: unknown;
}

/** Publishes with confirms, on one channel, which is replaced when RabbitMQ closes it. */
export class Publisher {
  private line: Promise<Line> | undefined;

  constructor(
    private readonly connection: ChannelModel,
    private readonly onRefusal: () => void,
  ) {}

  async send(publications: Publication[]): Promise<void> {
    const line = await (this.line ??= this.openLine());
    const confirm = ({ exchange, routingKey, content, options }: Publication): Promise<void> =>
      new Promise((resolve, reject) => {
        line.channel.publish(exchange, routingKey, content, options, (error: unknown) =>
          error ? reject(error) : resolve(),
        );
      });
    try {
      await Promise.all(publications.map(confirm));
    } catch (error) {
      throw line.refusal ? blame(line.refusal, publications) : error;
    }
  }

  private async openLine(): Promise<Line> {
    try {
      const line: Line = { channel: await this.connection.createConfirmChannel() };
      line.channel.on('error', (error) => {
        line.refusal = error;
        this.line = undefined;
        this.onRefusal();
      });
      return line;
    } catch (error) {
      this.line = undefined;
      throw error;
    }
  }
}

/** A refusal fails every publish on the channel, but only the one that caused it is to blame. */
function blame(refusal: unknown, publications: Publication[]): unknown {
  const text = describeError(refusal);
  const limit = Number(/larger than (?:configured )?max size (\d+)/.exec(text)?.[1]);
  for (const { exchange, content } of publications) {
    if (content.length > limit)
      return tooLarge(exchange, content.length, `RabbitMQ's max_message_size is ${limit}`);
    if (replyCode(refusal) === ACCESS_REFUSED && text.includes(`exchange '${exchange}'`))
      return accessRefused(refusal);
  }
  return refusal;
}
