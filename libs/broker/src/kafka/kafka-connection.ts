import { describeError } from '@millrace/contracts';
import kafkajs, { type Admin, type Cluster, type Kafka, type Producer } from 'kafkajs';
import type { Envelope } from '../adapter.js';
import type { GroupName, GroupOptions } from '../broker.js';
import { blamesMessage } from '../failures.js';
import { pause } from '../pause.js';
import type { BrokerAddress } from '../remote/broker-url.js';
import { explainTls, loginRefused } from '../remote/errors.js';
import type { Closable } from '../remote/keeper.js';
import type { Connection, RemoteConsumeOptions } from '../remote/remote-adapter.js';
import { createClient, createCluster } from './client.js';
import { KafkaDeadLetters } from './dead-letters.js';
import { Member } from './member.js';
import { Sender } from './sender.js';
import { Topics } from './topics.js';
import { toRecord } from './wire.js';

// The shortest that a broker allows by default: it is how long a killed member keeps its partitions.
const SESSION_TIMEOUT_MS = 6_000;
const PING_MS = 2_000;

type Clients = { admin: Admin; cluster: Cluster; producer: Producer };

export async function dial(address: BrokerAddress, lifetime: AbortController): Promise<Connection> {
  const clients = await connect(createClient(address, lifetime.signal)).catch((error: unknown) => {
    const detail = describeError(error);
    throw /SASL/.test(detail) ? loginRefused(address, detail) : explainTls(address, error);
  });
  keepPinging(clients.cluster, lifetime.signal).catch((error: unknown) => lifetime.abort(error));
  return new KafkaConnection(address, clients, lifetime);
}

async function connect(client: Kafka): Promise<Clients> {
  const cluster = createCluster(client);
  await cluster.connect();
  await cluster.refreshMetadata();
  const admin = client.admin();
  const producer = client.producer({
    // The same partition for a key as Java's client chooses.
    createPartitioner: kafkajs.Partitioners.DefaultPartitioner,
    allowAutoTopicCreation: false,
  });
  await Promise.all([admin.connect(), producer.connect()]);
  return { admin, cluster, producer };
}

/** kafkajs tells nobody when the brokers are gone. */
async function keepPinging(cluster: Cluster, ended: AbortSignal): Promise<void> {
  while (!ended.aborted) {
    await cluster.refreshMetadata();
    await pause(PING_MS, ended);
  }
}

class KafkaConnection implements Connection {
  readonly deadLetters: KafkaDeadLetters;
  private readonly topics: Topics;
  private readonly sender: Sender;

  constructor(
    private readonly address: BrokerAddress,
    private readonly clients: Clients,
    private readonly lifetime: AbortController,
  ) {
    const { admin, cluster, producer } = clients;
    this.topics = new Topics(admin, cluster, Number(address.options.get('partitions') ?? 1));
    this.sender = new Sender(producer, this.topics);
    this.deadLetters = new KafkaDeadLetters(admin, cluster, this.topics, this.sender);
  }

  async publish(messages: Envelope[]): Promise<void> {
    try {
      for (const { destination, partition } of messages)
        if (partition) await this.topics.ensureOnce(destination, partition.count);
      await this.sender.send(
        messages.map((message) => ({ topic: message.destination, message: toRecord(message) })),
      );
    } catch (error) {
      // A producer that has once written to a topic since deleted fails for every other topic too.
      if (!blamesMessage(error)) this.lifetime.abort(error);
      throw error;
    }
  }

  async declareGroup({
    destination,
    group,
    fromNow,
    partitions,
  }: GroupName & GroupOptions): Promise<void> {
    await (fromNow
      ? this.topics.startAtEnd(destination, group)
      : this.topics.ensure(destination, partitions));
  }

  async deleteGroup(name: GroupName): Promise<void> {
    await this.deadLetters.purge(name);
    await this.topics.deleteGroup(name);
  }

  async consume(options: RemoteConsumeOptions, lifetime: AbortController): Promise<Closable> {
    const { destination, partitions, deadLetterName } = options;
    const anonymous = options.group === undefined;
    const name = {
      destination,
      group: options.group ?? options.anonymousGroup,
      partitions,
      deadLetterName,
    };
    await this.declareGroup({ ...name, fromNow: anonymous });
    lifetime.signal.throwIfAborted();
    // A member has sockets of its own, and ends with the connection that takes its dead letters.
    const { signal: connection } = this.lifetime;
    connection.throwIfAborted();
    connection.addEventListener('abort', () => lifetime.abort(connection.reason), {
      signal: lifetime.signal,
    });
    const member = new Member(
      createClient(this.address, lifetime.signal),
      {
        ...options,
        ...name,
        sessionTimeout: Number(this.address.options.get('sessionTimeout') ?? SESSION_TIMEOUT_MS),
        deadLetter: (record, failure) => this.deadLetters.add(name, record, failure),
      },
      lifetime,
    );
    await member.join();
    return {
      close: async () => {
        await member.leave();
        if (anonymous) await this.topics.deleteGroup(name);
      },
    };
  }

  async close(): Promise<void> {
    await Promise.all(Object.values(this.clients).map((client) => client.disconnect()));
  }
}
