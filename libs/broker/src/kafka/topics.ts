import { MillraceError } from '@millrace/contracts';
import type { Admin, Cluster } from 'kafkajs';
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

export const deadLetterTopicOf = ({ destination, group }: GroupName): string =>
  `error.${destination}.${group}`;

/** What a partition holds: from `low` up to, and not including, `high`. */
export interface Extent {
  partition: number;
  low: string;
  high: string;
}

/** Creates topics, and reads and sets positions in them. A topic that exists is used as it is. */
export class Topics {
  private readonly known = new Map<string, Promise<void>>();

  constructor(
    private readonly admin: Admin,
    private readonly cluster: Cluster,
    private readonly partitions: number,
  ) {}

  /** Like `ensure`, but asks the broker only once. */
  ensureOnce(topic: string): Promise<void> {
    const ensured =
      this.known.get(topic) ??
      this.ensure(topic).then(
        () => undefined,
        (error: unknown) => {
          this.known.delete(topic);
          throw error;
        },
      );
    this.known.set(topic, ensured);
    return ensured;
  }

  async ensure(topic: string): Promise<Extent[]> {
    if (!/^(?!\.\.?$)[\w.-]+$/.test(topic))
      throw invalidName(topic, 'On Kafka a name has only letters, digits, ".", "_" and "-".');
    try {
      return (await this.extents(topic)) ?? (await this.create(topic));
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

  private async create(topic: string): Promise<Extent[]> {
    const configEntries = Object.entries(settingsOf(topic)).map(([name, value]) => ({
      name,
      value,
    }));
    await this.admin.createTopics({
      topics: [{ topic, numPartitions: this.partitions, configEntries }],
      waitForLeaders: false,
    });
    // The brokers learn of a topic a little after the controller has answered.
    for (const deadline = Date.now() + CREATION_LIMIT_MS; Date.now() < deadline;) {
      const extents = await this.extents(topic).catch((error: unknown) =>
        NOT_THERE_YET.includes(errorType(error) ?? '') ? undefined : Promise.reject(error),
      );
      if (extents) return extents;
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
