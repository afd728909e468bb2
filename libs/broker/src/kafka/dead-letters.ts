import type { Admin, Cluster, KafkaMessage } from 'kafkajs';
import type { Failure, QueueName } from '../adapter.js';
import type { DeadLetter, DeadLetters, GroupName } from '../broker.js';
import { REASON, STACK, toDeadLetter, withoutFailure } from '../remote/dead-letter-headers.js';
import type { Sender } from './sender.js';
import { deadLetterTopicOf, type Extent, type Topics } from './topics.js';
import { identityOf, REPLAY_GROUP, REPLAY_IDENTITY, type TopicRecord, toReceived } from './wire.js';

const FETCH_BYTES = 1024 * 1024;

interface FetchResponse {
  responses: { partitions: { messages: (KafkaMessage & { isControlRecord?: boolean })[] }[] }[];
}

/** The topic `error.D.G`, with Spring's headers. Replaying and purging truncate it. */
export class KafkaDeadLetters implements DeadLetters {
  constructor(
    private readonly admin: Admin,
    private readonly cluster: Cluster,
    private readonly topics: Topics,
    private readonly sender: Sender,
  ) {}

  async add(of: QueueName, original: TopicRecord, failure: Failure): Promise<void> {
    const topic = deadLetterTopicOf(of);
    await this.topics.ensureOnce(topic);
    const { key, value, offset, timestamp } = original.message;
    const headers = {
      ...original.message.headers,
      'x-exception-fqcn': failure.code,
      [REASON]: failure.reason,
      [STACK]: failure.stack,
      'x-original-topic': original.topic,
      'x-original-partition': bigEndian(original.partition).subarray(4),
      'x-original-offset': bigEndian(offset),
      'x-original-timestamp': bigEndian(timestamp),
      'x-original-timestamp-type': timestampType(original.message),
    };
    const partition = original.partition % this.cluster.findTopicPartitionMetadata(topic).length;
    await this.sender.send([{ topic, message: { key, value, headers, partition } }]);
  }

  async count(of: GroupName): Promise<number> {
    return sizeOf(await this.extents(of));
  }

  async list(of: GroupName, limit: number): Promise<DeadLetter[]> {
    const oldest: TopicRecord[] = [];
    for (const extent of await this.extents(of)) {
      let taken = 0;
      for await (const records of this.read(of, extent)) {
        oldest.push(...records);
        if ((taken += records.length) >= limit) break;
      }
    }
    return oldest
      .sort((a, b) => Number(a.message.timestamp) - Number(b.message.timestamp))
      .slice(0, limit)
      .map((record) => toDeadLetter(toReceived(of.destination, record)));
  }

  async replay(of: GroupName): Promise<number> {
    const extents = await this.extents(of);
    for (const extent of extents) {
      for await (const records of this.read(of, extent)) {
        await this.sender.send(
          records.map((record) => {
            const { key, value } = record.message;
            const headers = {
              ...withoutFailure(record.message.headers ?? {}),
              [REPLAY_GROUP]: of.group,
              // A replay that is cut short and run again then sends duplicates that look alike.
              [REPLAY_IDENTITY]: identityOf(record),
            };
            const partition = originalPartition(record.message);
            return { topic: of.destination, message: { key, value, headers, partition } };
          }),
        );
      }
    }
    return this.truncate(of, extents);
  }

  async purge(of: GroupName): Promise<number> {
    return this.truncate(of, await this.extents(of));
  }

  private async extents(of: GroupName): Promise<Extent[]> {
    const all = (await this.topics.extents(deadLetterTopicOf(of))) ?? [];
    return all.filter(({ low, high }) => low !== high);
  }

  private async truncate(of: GroupName, extents: Extent[]): Promise<number> {
    if (extents.length === 0) return 0;
    const partitions = extents.map(({ partition, high }) => ({ partition, offset: high }));
    const topic = deadLetterTopicOf(of);
    // This loads the topic's metadata, which deleting needs and does not load.
    await this.admin.fetchTopicOffsets(topic);
    await this.admin.deleteTopicRecords({ topic, partitions });
    return sizeOf(extents);
  }

  private async *read(
    of: GroupName,
    { partition, low, high }: Extent,
  ): AsyncGenerator<TopicRecord[]> {
    const topic = deadLetterTopicOf(of);
    const [nodeId = ''] = Object.keys(this.cluster.findLeaderForPartitions(topic, [partition]));
    const leader = await this.cluster.findBroker({ nodeId });
    for (let next = Number(low); next < Number(high);) {
      const partitions = [{ partition, fetchOffset: String(next), maxBytes: FETCH_BYTES }];
      const { responses } = (await leader.fetch({
        maxWaitTime: 0,
        topics: [{ topic, partitions }],
      })) as FetchResponse;
      // Kafka returns whole batches, which may begin earlier and end later.
      const messages = (responses[0]?.partitions[0]?.messages ?? []).filter(
        ({ offset }) => Number(offset) >= next,
      );
      if (messages.length === 0) throw new Error(`Cannot read ${topic} from offset ${next}.`);
      next = Number(messages.at(-1)?.offset) + 1;
      yield messages
        .filter(({ offset, isControlRecord }) => !isControlRecord && Number(offset) < Number(high))
        .map((message) => ({ topic, partition, message }));
    }
  }
}

function sizeOf(extents: Extent[]): number {
  return extents.reduce((sum, { low, high }) => sum + Number(high) - Number(low), 0);
}

function originalPartition({ headers }: KafkaMessage): number | undefined {
  const bytes = [headers?.['x-original-partition']].flat().at(-1);
  return Buffer.isBuffer(bytes) && bytes.length === 4 ? bytes.readInt32BE() : undefined;
}

function bigEndian(value: number | string): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigInt64BE(BigInt(value));
  return bytes;
}

function timestampType(message: KafkaMessage): string {
  const { batchContext } = message as { batchContext?: { timestampType: number } };
  return batchContext?.timestampType === 1 ? 'LogAppendTime' : 'CreateTime';
}
