import type { Consumer, EachBatchPayload, Kafka } from 'kafkajs';
import type { ConsumeOptions, Failure } from '../adapter.js';
import { pause } from '../pause.js';
import { rangeAssigner } from './assigner.js';
import { RETRY } from './client.js';
import { Generation } from './generation.js';
import { isForGroup, type TopicRecord, toReceived } from './wire.js';

// A fetch returns as soon as there is a message. This is only how long an empty one lasts, and
// with that how soon a member hears of a rebalance, since kafkajs sends heartbeats between fetches.
const FETCH_WAIT_MS = 1_000;
const HEARTBEAT_MS = 900;
const COMMIT_MS = 50;

export interface MemberOptions extends ConsumeOptions {
  group: string;
  sessionTimeout: number;
  deadLetter(record: TopicRecord, failure: Failure): Promise<void>;
}

/**
 * One member of a consumer group. It hands messages over without waiting for their handlers, as
 * long as the prefetch has room, and commits offsets behind them.
 */
export class Member {
  private readonly consumer: Consumer;
  private generation = new Generation();
  private leaving = false;
  private committing: Promise<void> = Promise.resolve();
  private commitTimer: NodeJS.Timeout | undefined;
  private roomMade: AbortController | undefined;

  constructor(
    client: Kafka,
    private readonly options: MemberOptions,
    lifetime: AbortController,
  ) {
    this.consumer = client.consumer({
      groupId: options.group,
      partitionAssigners: [rangeAssigner],
      sessionTimeout: options.sessionTimeout,
      rebalanceTimeout: 2 * options.sessionTimeout,
      heartbeatInterval: HEARTBEAT_MS,
      maxWaitTimeInMs: FETCH_WAIT_MS,
      allowAutoTopicCreation: false,
      retry: { ...RETRY, restartOnFailure: async () => false },
    });
    // Nothing is taken before the first join.
    this.generation.end();
    const { CRASH, GROUP_JOIN, REBALANCING } = this.consumer.events;
    this.consumer.on(CRASH, ({ payload }) => lifetime.abort(payload.error));
    this.consumer.on(REBALANCING, () => {
      this.generation.end();
      void this.commit();
    });
    // After every join kafkajs reads on from the committed offsets. But when it rejoins unasked, as
    // after a change of leader, a fetch from before may still arrive and skip what was revoked.
    this.consumer.on(GROUP_JOIN, () => {
      if (this.leaving || lifetime.signal.aborted) return;
      if (this.generation.ended.aborted) this.generation = new Generation();
      else lifetime.abort(new Error('The partitions or their leaders have changed.'));
    });
    lifetime.signal.addEventListener('abort', () => {
      this.generation.end();
      clearTimeout(this.commitTimer);
      this.consumer.disconnect().catch(() => 'its sockets are closed already');
    });
  }

  async join(): Promise<void> {
    await this.consumer.connect();
    await this.consumer.subscribe({ topic: this.options.destination, fromBeginning: true });
    await this.consumer.run({
      autoCommit: false,
      eachBatchAutoResolve: false,
      eachBatch: (payload) => this.receive(payload),
    });
  }

  async leave(): Promise<void> {
    this.leaving = true;
    this.generation.end();
    await this.commit();
    await this.consumer.disconnect();
  }

  private async receive({ batch, heartbeat, resolveOffset }: EachBatchPayload): Promise<void> {
    const { generation } = this;
    const { topic, partition } = batch;
    for (const message of batch.messages) {
      while (generation.held >= this.options.prefetch && !generation.ended.aborted) {
        this.roomMade = new AbortController();
        await pause(HEARTBEAT_MS, this.roomMade.signal, generation.ended);
        await heartbeat();
      }
      if (generation.ended.aborted) return;
      this.deliver(generation, { topic, partition, message });
      resolveOffset(message.offset);
    }
  }

  private deliver(generation: Generation, record: TopicRecord): void {
    const settle = generation.take(record.partition, Number(record.message.offset));
    const acknowledge = (): void => {
      settle();
      this.roomMade?.abort(null);
      this.commitSoon();
    };
    if (!isForGroup(record.message, this.options.group)) return acknowledge();
    this.options.deliver({
      message: toReceived(record.topic, record),
      revoked: generation.ended,
      acknowledge,
      deadLetter: (failure) => this.options.deadLetter(record, failure),
    });
  }

  private commitSoon(): void {
    if (this.generation.ended.aborted) return;
    this.commitTimer ??= setTimeout(() => {
      this.commitTimer = undefined;
      void this.commit();
    }, COMMIT_MS);
  }

  private commit(): Promise<void> {
    const { generation } = this;
    const { destination: topic } = this.options;
    const send = (): Promise<void> =>
      generation.commitWith(async (offsets) => {
        if (generation !== this.generation) return;
        await this.consumer.commitOffsets(
          offsets.map(({ partition, offset }) => ({ topic, partition, offset: String(offset) })),
        );
      });
    return (this.committing = this.committing.then(send).catch(() => this.commitSoon()));
  }
}
