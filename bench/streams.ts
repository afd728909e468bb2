// The same four steps as built-in apps and as Spring Cloud Stream apps, on one RabbitMQ. On both
// sides messages are persistent, and each is acknowledged only once the broker has its result.
import { execFileSync } from 'node:child_process';
import { mkdirSync, renameSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, startRabbitMq, TestServer } from '@millrace/testing';
import { springStreamJar } from '../e2e/streams-fixtures/spring-jar.js';
import { type Bench, elapsedMs } from './bench.js';

const MESSAGES = 4000;
const PEER = 'Spring Cloud Stream';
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

  deployMs(definition: string, properties: Record<string, string> = {}): Promise<number> {
    const { streams } = this.server.client;
    return elapsedMs(async () => {
      await streams.create({
        name: this.name,
        definition,
        deploy: true,
        properties: { ...properties, [PREFETCH]: '250' },
      });
      const { status, statusDescription } = await streams.wait(this.name, 300);
      if (status !== 'deployed') throw new Error(statusDescription);
    });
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

function residentMb(isCounted: (pid: number, command: string) => boolean): number {
  const rows = execFileSync('ps', ['-eww', '-o', 'pid=,rss=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n');
  const counted = rows
    .map((row) => row.trim().split(/\s+/))
    .filter(([pid, , ...args]) => isCounted(Number(pid), args.join(' ')));
  return counted.reduce((sum, [, kib]) => sum + Number(kib) * 1024, 0) / 1e6;
}

export default async function streams(bench: Bench): Promise<void> {
  const [broker, jar] = await Promise.all([startRabbitMq(), springStreamJar()]);
  try {
    const server = await TestServer.start({ env: { MILLRACE_BROKER_URL: broker.url } });
    await compare(bench, server, jar).finally(() => server.stop());
  } finally {
    await broker.stop();
  }
}

async function compare(
  bench: Bench,
  server: TestServer,
  { uri, java }: { uri: string; java: string },
): Promise<void> {
  const [ours, theirs] = [new Pipeline(server, 'ours'), new Pipeline(server, 'theirs')];
  for (const type of ['source', 'processor', 'sink'] as const)
    await server.client.apps.register({ type, name: 'spring', uri });
  const report = (work: string, unit: string, value: number, peer: number): void =>
    bench.report({ work, unit, values: [value], beside: { name: PEER, values: [peer] } });

  const builtIn = [
    `file --directory=${ours.inbox} --mode=lines --quiet-period=0 --delay-when-empty=20`,
    'transform --expression=payload.toUpperCase()',
    "filter --expression=payload.endsWith('EVEN')",
    `out: file --directory=${ours.outbox}`,
  ];
  const spring = [
    `lines: spring --from=${theirs.inbox}`,
    'upper: spring --spring.cloud.function.definition=upper',
    'even: spring --spring.cloud.function.definition=even',
    `out: spring --spring.cloud.function.definition=append --to=${theirs.outbox}/file-consumer`,
  ];
  const mark = `-Dbench=${server.dataDir}`;
  report(
    'Deploying a stream of four apps',
    'ms',
    await ours.deployMs(builtIn.join(' | ')),
    await theirs.deployMs(spring.join(' | '), {
      'deployer.*.local.javaCmd': java,
      'deployer.*.local.javaOpts': mark,
    }),
  );

  // Both warm up first.
  for (const pipeline of [ours, theirs]) await pipeline.messagesPerSecond();
  await bench.compare(
    'Source, transform, filter and sink on RabbitMQ',
    'messages/s',
    () => ours.messagesPerSecond(),
    {
      name: PEER,
      measure: () => theirs.messagesPerSecond(),
    },
  );
  report(
    'Memory of the whole server, beside the four apps',
    'MB',
    residentMb((pid) => pid === server.process.child.pid),
    residentMb((_, command) => command.includes(mark)),
  );
}
