import { MillraceError } from '@millrace/contracts';
import type { Admin, Cluster } from 'kafkajs';
import type { QueueName } from '../adapter.js';
import type { GroupName } from '../broker.js';
import { invalidName, LARGEST_BODY } from '../limits.js';
import { pause } from '../pause.js';
import { errorType } from './client.js';

const RECHECK_MS = 25;
const CREATION_LIMIT_MS = 10_000;
const LARGE = { 'max.message.bytes': String(LARGEST_BODY + 1024 * 1024) };
const NOT_THERE_YET = [
  'UNKNOWN_TOPIC_OR_PARTITION',
  'LEADER_NOT_AVAILABLE',
  'NOT_LEADER_FOR_PARTITION',
];

export const deadLetterTopicOf = ({ destination, group, deadLetterName }: QueueName): string =>
  deadLetterName ?? `error.${destination}.${group}`;

/** What a partition holds: from `low` up to, and not including, `high`. */
export interface Extent {
  partition: number;
  low: string;
  high: string;
}

/** Creates topics, and reads and sets positions in them. A topic that exists at most gains partitions. */
export class Topics {
  private readonly known = new Map<string, Promise<void>>();

  constructor(
    private readonly admin: Admin,
    private readonly cluster: Cluster,
    private readonly partitions: number,
  ) {}

  /** Like `ensure`, but asks the broker only once. */
  ensureOnce(topic: string, leastPartitions = 1): Promise<void> {
    const wish = `${topic} ${leastPartitions}`;
    const ensured =
      this.known.get(wish) ??
      this.ensure(topic, leastPartitions).then(
        () => undefined,
        (error: unknown) => {
          this.known.delete(wish);
          throw error;
        },
      );
    this.known.set(wish, ensured);
    return ensured;
  }

  async ensure(topic: string, leastPartitions = 1): Promise<Extent[]> {
    if (!/^(?!\.\.?$)[\w.-]+$/.test(topic))
      throw invalidName(topic, 'On Kafka a name has only letters, digits, ".", "_" and "-".');
    try {
      const extents = (await this.extents(topic)) ?? (await this.create(topic, leastPartitions));
      return extents.length < leastPartitions ? await this.grow(topic, leastPartitions) : extents;
    } catch (error) {
      throw explainRefusal(topic, error);
    }
  }

  /** Undefined if there is no such topic. */
  async extents(topic: string): Promise<Extent[] | undefined> {
    try {
      // Asked directly, because the cluster's own lookup would remember a topic that is missing.
      await (await this.cluster.findControllerBroker()).metadata([topic]);
    } catch (error) {
      if (errorType(error) === 'UNKNOWN_TOPIC_OR_PARTITION') return undefined;
      throw error;
    }
    await this.cluster.addTargetTopic(topic);
    await this.cluster.refreshMetadata();
    const partitions = this.cluster
      .findTopicPartitionMetadata(topic)
      .map(({ partitionId }) => ({ partition: partitionId }));
    const edge = async (fromBeginning: boolean): Promise<Map<number, string>> => {
      const [found] = await this.cluster.fetchTopicsOffset([{ topic, partitions, fromBeginning }]);
      return new Map(found?.partitions.map(({ partition, offset }) => [partition, offset]));
    };
    const [low, high] = [await edge(true), await edge(false)];
    return [...high].map(([partition, end]) => ({
      partition,
      low: low.get(partition) ?? end,
      high: end,
    }));
  }

  /** Places a group at the end of a topic, unless it has a position there. */
  async startAtEnd(topic: string, groupId: string): Promise<void> {
    const extents = await this.ensure(topic);
    const [positions] = await this.admin.fetchOffsets({ groupId, topics: [topic] });
    if (positions?.partitions.some(({ offset }) => offset !== '-1')) return;
    const partitions = extents.map(({ partition, high }) => ({ partition, offset: high }));
    const coordinator = await this.cluster.findGroupCoordinator({ groupId });
    const outsider = { groupGenerationId: -1, memberId: '' };
    await coordinator.offsetCommit({ groupId, ...outsider, topics: [{ topic, partitions }] });
  }

  /** A consumer group spans topics, so one that also reads others is left alone. */
  async deleteGroup({ destination, group: groupId }: GroupName): Promise<void> {
    const positions = await this.admin.fetchOffsets({ groupId });
    if (positions.length === 1 && positions[0]?.topic === destination)
      await this.admin.deleteGroups([groupId]);
  }

  private async create(topic: string, leastPartitions: number): Promise<Extent[]> {
    const configEntries = Object.entries(settingsOf(topic)).map(([name, value]) => ({
      name,
      value,
    }));
    await this.admin.createTopics({
      topics: [{ topic, numPartitions: Math.max(this.partitions, leastPartitions), configEntries }],
      waitForLeaders: false,
    });
    return this.whenLed(topic, 1);
  }

  private async grow(topic: string, count: number): Promise<Extent[]> {
    await this.admin
      .createPartitions({ topicPartitions: [{ topic, count }] })
      .catch((error: unknown) => {
        // Someone else was quicker.
        if (errorType(error) !== 'INVALID_PARTITIONS') throw error;
      });
    return this.whenLed(topic, count);
  }

  /** The brokers learn of a change a little after the controller has answered. */
  private async whenLed(topic: string, partitions: number): Promise<Extent[]> {
    for (const deadline = Date.now() + CREATION_LIMIT_MS; Date.now() < deadline;) {
      const extents = await this.extents(topic).catch((error: unknown) =>
        NOT_THERE_YET.includes(errorType(error) ?? '') ? undefined : Promise.reject(error),
      );
      if (extents && extents.length >= partitions) return extents;
      await pause(RECHECK_MS);
    }
    throw new Error(`The new topic ${topic} has no leader yet.`);
  }
}

function settingsOf(topic: string): Record<string, string> {
  if (topic.startsWith('error.')) return { ...LARGE, 'retention.ms': '-1' };
  // Requests and replies between services are large, and soon worthless.
  if (topic.startsWith('millrace-'))
    return { ...LARGE, 'retention.ms': '3600000', 'segment.ms': '3600000' };
  return {};
}

function explainRefusal(topic: string, error: unknown): unknown {
  const type = errorType(error) ?? '';
  if (!/AUTHORIZATION_FAILED|POLICY_VIOLATION|INVALID_TOPIC/.test(type)) return error;
  return new MillraceError('BROKER_ACCESS_REFUSED', {
    kind: 'forbidden',
    message: `Kafka refused the topic "${topic}": ${type}.`,
    remedy: "Create the topic, and allow Millrace's user to describe, read and write it.",
  });
}
