// The same four steps as built-in apps and as Spring Cloud Stream apps, on one RabbitMQ. On both
// sides messages are persistent, and each is acknowledged only once the broker has its result.
import { mkdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, startRabbitMq, type TestServer } from '@millrace/testing';
import { springStreamJar } from '../e2e/streams-fixtures/spring-jar.js';
import { type Bench, elapsedMs } from './bench.js';
import { type Peer, suspended, turnOf } from './runners/runner.js';
import { startMillrace } from './servers.js';
import { processesWith, residentMb } from './usage.js';

const MESSAGES = 4000;
const WARM_UP = 20_000;
const PEER = 'Spring Cloud Stream 5.1';
const PREFETCH = 'app.*.spring.cloud.stream.rabbit.bindings.input.consumer.prefetch';

const lines = Array.from(
  { length: MESSAGES },
  (_, n) => `${String(n).padStart(90, 'x')} ${n % 2 ? 'odd' : 'even'}\n`,
);
const BYTES_KEPT = lines.filter((line) => line.endsWith('even\n')).join('').length;

/** One stream, from the files of one folder to a file in another. */
class Pipeline {
  readonly inbox: string;
  readonly outbox: string;
  private filesSent = 0;

  constructor(
    private readonly server: TestServer,
    private readonly name: string,
  ) {
    [this.inbox, this.outbox] = [
      join(server.folder, `${name}-in`),
      join(server.folder, `${name}-out`),
    ];
    for (const folder of [this.inbox, this.outbox]) mkdirSync(folder);
  }

  deployMs(apps: string[], properties: Record<string, string> = {}): Promise<number> {
    const { streams } = this.server.client;
    return elapsedMs(async () => {
      await streams.create({
        name: this.name,
        definition: apps.join(' | '),
        deploy: true,
        properties: { ...properties, [PREFETCH]: '250' },
      });
      const { status, statusDescription } = await streams.wait(this.name, 300);
      if (status !== 'deployed') throw new Error(statusDescription);
    });
  }

  /** A JVM takes this many messages to compile their path. */
  async warmUp(bench: Bench): Promise<void> {
    for (let sent = 0; sent < bench.sized(WARM_UP); sent += MESSAGES)
      await this.messagesPerSecond();
  }

  async messagesPerSecond(): Promise<number> {
    const draft = this.server.file('draft', lines.join(''));
    const expected = ++this.filesSent * BYTES_KEPT;
    const ms = await elapsedMs(() => {
      renameSync(draft, join(this.inbox, `${this.filesSent}.txt`));
      return eventually(() => {
        if (statSync(join(this.outbox, 'file-consumer')).size < expected)
          throw new Error(`${this.name} is not through.`);
      }, 300_000);
    });
    return (MESSAGES / ms) * 1000;
  }
}

export default async function streams(bench: Bench): Promise<void> {
  const broker = await startRabbitMq();
  bench.defer(() => broker.stop());
  const server = await startMillrace(bench, { env: { MILLRACE_BROKER_URL: broker.url } });
  const report = (work: string, unit: string, value: number, peer?: number): void =>
    bench.report({
      work,
      unit,
      values: [value],
      beside: peer ? [{ name: PEER, values: [peer] }] : [],
    });

  const ours = new Pipeline(server, 'ours');
  const deployMs = await ours.deployMs([
    `file --directory=${ours.inbox} --mode=lines --quiet-period=0 --delay-when-empty=20`,
    'transform --expression=payload.toUpperCase()',
    "filter --expression=payload.endsWith('EVEN')",
    `out: file --directory=${ours.outbox}`,
  ]);
  await ours.warmUp(bench);
  const spring = await bench.peer(() => deploySpring(bench, server));

  report('Deploying a stream of four apps', 'ms', deployMs, spring?.deployMs);
  await bench.compare(
    'A stream of four apps on RabbitMQ',
    'messages/s',
    () => ours.messagesPerSecond(),
    turnOf(spring, ({ pipeline }) => pipeline.messagesPerSecond()),
  );
  report(
    'Memory of the whole server, beside the four apps',
    'MB',
    residentMb([Number(server.process.child.pid)]),
    spring && residentMb(spring.pids),
  );
}

async function deploySpring(
  bench: Bench,
  server: TestServer,
): Promise<Peer & { pipeline: Pipeline; deployMs: number; pids: number[] }> {
  const { uri, java } = await springStreamJar();
  bench.settings[PEER] =
    'Spring Boot 4.2.0. Four JVMs with their default options, on the RabbitMQ binder. Both sides prefetch 250.';
  for (const type of ['source', 'processor', 'sink'] as const)
    await server.client.apps.register({ type, name: 'spring', uri });
  const pipeline = new Pipeline(server, 'theirs');
  const mark = `-Dbench=${server.dataDir}`;
  const deployMs = await pipeline.deployMs(
    [
      `lines: spring --from=${pipeline.inbox}`,
      'upper: spring --spring.cloud.function.definition=upper',
      'even: spring --spring.cloud.function.definition=even',
      `out: spring --spring.cloud.function.definition=append --to=${pipeline.outbox}/file-consumer`,
    ],
    { 'deployer.*.local.javaCmd': java, 'deployer.*.local.javaOpts': mark },
  );
  await pipeline.warmUp(bench);
  const pids = processesWith(mark);
  // Suspended apps would not hear the signal to stop.
  bench.defer(() => pids.forEach((pid) => process.kill(pid, 'SIGCONT')));
  return { name: PEER, awake: suspended(pids, () => Promise.resolve()), pipeline, deployMs, pids };
}
