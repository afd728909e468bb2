import { isFinal, type TaskEvent } from '@millrace/client';
import {
  type ConnectPlainClient,
  plainKafkaClient,
  type PlainClient,
  plainRabbitMqClient,
  startKafka,
  startRabbitMq,
  Topology,
} from '@millrace/testing';
import { type Bench, inParallel, TRUE } from './bench.js';
import { compareLatency, compareRate, TASKS } from './runners/rows.js';
import { startTemporal } from './runners/temporal.js';
import { defineTask, usePostgres } from './servers.js';

const WARM_UP = 300;

/**
 * From a plain client's publish to the final event at that client. Each service has its own
 * process, as in docker-compose.yml, and the broker is on this machine too.
 */
export default async function messages(bench: Bench): Promise<void> {
  await usePostgres(bench);
  const temporal = await bench.peer(startTemporal);
  for (const [name, profile, start, connect] of [
    ['RabbitMQ', 'rabbitmq', startRabbitMq, plainRabbitMqClient],
    ['Kafka', 'kafka', startKafka, plainKafkaClient],
  ] as const) {
    const broker = await start();
    const stopBroker = bench.defer(() => broker.stop());
    const topology = await Topology.plan({ profile, brokerUrl: broker.url });
    const stopServices = bench.defer(() => topology.stop());
    await topology.start();
    await defineTask(topology.client, 'nothing', TRUE);
    const sender = await Sender.connect(connect, broker.url);
    const closeSender = bench.defer(() => sender.client.close());

    await sender.run(bench.sized(TASKS));
    await compareRate(bench, `by message on ${name}`, (count) => sender.run(count), 'singly', [
      [temporal, 200],
    ]);
    // Kafka's JVM has not yet compiled the path of a single message.
    await inParallel(bench.sized(WARM_UP), 1, () => sender.run(1));
    await compareLatency(bench, `One launch by message on ${name}`, () => sender.run(1), [
      temporal,
    ]);
    for (const stop of [closeSender, stopServices, stopBroker]) await stop();
  }
}

class Sender {
  private sent = 0;

  private constructor(
    readonly client: PlainClient,
    private readonly waiting: Map<string | null, (event: TaskEvent) => void>,
  ) {}

  static async connect(connect: ConnectPlainClient, url: string): Promise<Sender> {
    const waiting: Sender['waiting'] = new Map();
    const client = await connect(url, (body) => {
      const event = JSON.parse(body) as TaskEvent;
      if (!isFinal(event.state)) return;
      waiting.get(event.correlationId)?.(event);
      waiting.delete(event.correlationId);
    });
    return new Sender(client, waiting);
  }

  /** Requests this many launches, and waits for the final event of each. */
  async run(count: number): Promise<void> {
    const ids = Array.from({ length: count }, () => String(++this.sent));
    const ends = ids.map((id) => new Promise<TaskEvent>((end) => this.waiting.set(id, end)));
    await this.client.send(
      ids.map((correlationId) => JSON.stringify({ name: 'nothing', correlationId })),
    );
    const failed = (await Promise.all(ends)).find(({ state }) => state !== 'completed');
    if (failed) throw new Error(`A task ended as ${failed.state}: ${failed.reason}`);
  }
}
