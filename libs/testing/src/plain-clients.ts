// A user's side of the broker, which knows nothing of Millrace's formats.
import { createHash } from 'node:crypto';
import type { Kafka } from 'kafkajs';

export interface PlainClient {
  /** Publishes launch requests, and resolves once the broker has confirmed them. */
  send(bodies: string[]): Promise<void>;
  close(): Promise<void>;
}

/** Reads `task-events` as the durable group `user`, so that a later client carries on from there. */
export type ConnectPlainClient = (
  url: string,
  onEvent: (body: string) => void,
) => Promise<PlainClient>;

export const plainRabbitMqClient: ConnectPlainClient = async (url, onEvent) => {
  const { connect } = await import('amqplib');
  const connection = await connect(url, { noDelay: true });
  const channel = await connection.createConfirmChannel();
  await channel.assertExchange('task-events', 'topic');
  const { queue } = await channel.assertQueue('task-events.user');
  await channel.bindQueue(queue, 'task-events', '#');
  const { consumerTag } = await channel.consume(queue, (message) => {
    if (!message) return;
    onEvent(message.content.toString());
    channel.ack(message);
  });
  return {
    async send(bodies) {
      for (const body of bodies) {
        // The same body is the same message, which is how a test has one delivered again.
        const messageId = createHash('sha256').update(body).digest('hex');
        const options = { persistent: true, messageId };
        channel.publish('task-launch-requests', 'task-launch-requests', Buffer.from(body), options);
      }
      await channel.waitForConfirms();
    },
    async close() {
      await channel.cancel(consumerTag);
      await connection.close();
    },
  };
};

/** kafkajs as it comes, but for its fault that keeps an idle connection busy. */
export async function plainKafka(url: string): Promise<Kafka> {
  const { Kafka, logLevel } = (await import('kafkajs')).default;
  await import('@millrace/broker/kafka-idle-timers');
  return new Kafka({ brokers: [new URL(url).host], logLevel: logLevel.NOTHING });
}

export const plainKafkaClient: ConnectPlainClient = async (url, onEvent) => {
  const { Partitioners } = (await import('kafkajs')).default;
  const kafka = await plainKafka(url);
  const admin = kafka.admin();
  const producer = kafka.producer({ createPartitioner: Partitioners.DefaultPartitioner });
  const consumer = kafka.consumer({ groupId: 'user', maxWaitTimeInMs: 250 });
  await Promise.all([admin.connect(), producer.connect(), consumer.connect()]);
  await admin.createTopics({ topics: [{ topic: 'task-events' }], waitForLeaders: false });
  // A new topic is known to the controller a little before it is known to the broker.
  while (!(await admin.listTopics()).includes('task-events'));
  await admin.disconnect();
  await consumer.subscribe({ topic: 'task-events', fromBeginning: true });
  await consumer.run({
    autoCommitInterval: 1000,
    eachBatch: async ({ batch }) => batch.messages.forEach(({ value }) => onEvent(String(value))),
  });
  return {
    async send(bodies) {
      const messages = bodies.map((value) => ({ value }));
      await producer.send({ topic: 'task-launch-requests', messages });
    },
    async close() {
      await Promise.all([producer.disconnect(), consumer.disconnect()]);
    },
  };
};
