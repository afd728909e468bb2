import { pathToFileURL } from 'node:url';
import { isFinal, type TaskEvent } from '@millrace/client';
import {
  type ConnectPlainClient,
  plainKafkaClient,
  type PlainClient,
  plainRabbitMqClient,
  startKafka,
  startRabbitMq,
  TestServer,
} from '@millrace/testing';
import { type Bench, elapsedMs, floorMs, inParallel, latency, TRUE } from './bench.js';

const TASKS = 2000;
const WIDTH = 20;
const SAMPLES = 50;
const WARM_UP = 300;

/** From a plain client's publish to the final event at that client, with the broker on this machine. */
export default async function messages(bench: Bench): Promise<void> {
  for (const [name, start, connect] of [
    ['RabbitMQ', startRabbitMq, plainRabbitMqClient],
    ['Kafka', startKafka, plainKafkaClient],
  ] as const) {
    const broker = await start();
    let server: TestServer | undefined;
    let sender: Sender | undefined;
    try {
      server = await TestServer.start({
        privateDatabase: true,
        args: ['--broker-url', broker.url],
      });
      const uri = pathToFileURL(TRUE).href;
      await server.client.apps.register({ type: 'task', name: 'nothing', uri });
      await server.client.tasks.create({ name: 'nothing', definition: 'nothing' });
      sender = await Sender.connect(connect, broker.url);
      await measure(bench, name, sender);
    } finally {
      await sender?.client.close();
      await server?.stop();
      await broker.stop();
    }
  }
}

async function measure(bench: Bench, broker: string, sender: Sender): Promise<void> {
  const rate = (ms: number): number => (TASKS / ms) * 1000;
  await sender.run(TASKS);
  await bench.compare(
    `${broker}: ${TASKS} tasks, ${WIDTH} at once, a message each`,
    'tasks/s',
    async () => rate(await elapsedMs(() => sender.run(TASKS))),
    { name: 'spawn', measure: async () => rate(await floorMs({ count: TASKS, width: WIDTH })) },
  );
  // Kafka's JVM has not yet compiled the path of a single message.
  await inParallel(WARM_UP, 1, () => sender.run(1));
  const floor = { name: 'spawn', values: [await floorMs({ fraction: 0.5 })] };
  const values: number[] = [];
  while (values.length < bench.rounds)
    values.push(await latency(() => sender.run(1), 0.5, SAMPLES));
  bench.report({
    work: `${broker}: publish to final event, median`,
    unit: 'ms',
    values,
    beside: floor,
  });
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
