import kafkajs, { type Message, type Producer } from 'kafkajs';
import { tooLarge } from '../limits.js';
import { errorType } from './client.js';
import type { Topics } from './topics.js';

// Half of a topic's default limit, which applies to a batch as a whole.
const BATCH_BYTES = 512 * 1024;

export interface Addressed {
  topic: string;
  message: Message;
}

/** Sends records in order, in as few requests as their size allows. All replicas confirm. */
export class Sender {
  constructor(
    private readonly producer: Producer,
    private readonly topics: Topics,
  ) {}

  async send(records: Addressed[]): Promise<void> {
    for (const topic of new Set(records.map((record) => record.topic)))
      await this.topics.ensureOnce(topic);
    await this.sendInParts(records);
  }

  private async sendInParts(records: Addressed[]): Promise<void> {
    const [first] = records;
    if (!first) return;
    const bytes = records.reduce((sum, { message }) => sum + (message.value?.length ?? 0), 0);
    if (records.length === 1 || bytes <= BATCH_BYTES) {
      if (await this.fits(records, bytes > BATCH_BYTES)) return;
      if (records.length === 1)
        throw tooLarge(first.topic, bytes, "it exceeds the topic's max.message.bytes");
    }
    const half = Math.ceil(records.length / 2);
    await this.sendInParts(records.slice(0, half));
    await this.sendInParts(records.slice(half));
  }

  /** Sends them, and resolves to false if Kafka finds them too large. */
  private async fits(records: Addressed[], compressed: boolean): Promise<boolean> {
    const { GZIP, None } = kafkajs.CompressionTypes;
    const byTopic = Map.groupBy(records, ({ topic }) => topic);
    try {
      const written = await this.producer.sendBatch({
        acks: -1,
        compression: compressed ? GZIP : None,
        topicMessages: [...byTopic].map(([topic, its]) => ({
          topic,
          messages: its.map(({ message }) => message),
        })),
      });
      // kafkajs leaves out, without a word, a record for a partition that it has not yet heard of.
      const reached = new Set(
        written.map(({ topicName, partition }) => `${topicName} ${partition}`),
      );
      const missed = records.find(
        ({ topic, message }) =>
          message.partition !== undefined && !reached.has(`${topic} ${message.partition}`),
      );
      if (missed)
        throw new Error(
          `Partition ${missed.message.partition} of ${missed.topic} is not known yet.`,
        );
      return true;
    } catch (error) {
      if (/^(MESSAGE|RECORD_LIST)_TOO_LARGE$/.test(errorType(error) ?? '')) return false;
      throw error;
    }
  }
}
