import { chmodSync, cpSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';
import type { MillraceClient } from '@millrace/client';
import { describeError } from '@millrace/contracts';
import { startPrivatePostgres, stopPrivatePostgres } from '@millrace/private-postgres';
import { type ProcessIdentity, signalProcess, whenGone } from '@millrace/processes';
import { Database, rowsOf } from '@millrace/store';
import {
  type Program,
  type RunningBroker,
  startKafka,
  startRabbitMq,
  Topology,
} from '@millrace/testing';
import { LogDisk } from './log-disk.js';
import { FaultyProxy } from './proxy.js';
import { Replica } from './replica.js';

export const BROKERS = ['built-in', 'rabbitmq', 'kafka'] as const;
export type BrokerName = (typeof BROKERS)[number];

// docker-compose.yml has two launchers already.
const REPLICATED = [
  'gateway',
  'registry',
  'composed-task-runner',
  'scheduler',
  'event-subscriber',
  'stream-runner',
];

/** A whole installation that may be broken: PostgreSQL, a broker and two replicas of each service. */
export class Stage {
  /** Holds a copy of the package, the tasks' programs and journal, the database and the logs. */
  readonly folder = mkdtempSync(join(tmpdir(), 'millrace-chaos-'));
  readonly replicas: Replica[] = [];
  /** The campaign's own connection, which passes no proxy. */
  database!: Database;
  client!: MillraceClient;
  broker: RunningBroker | undefined;
  brokerLink: FaultyProxy | undefined;
  /** Balances the load of the two gateways. */
  gatewayLink!: FaultyProxy;
  /** How batch jobs reach the table that they fill. */
  targetLink!: FaultyProxy;
  private readonly undo: (() => unknown)[] = [];

  constructor(
    readonly brokerName: BrokerName,
    readonly log: (line: string) => void,
  ) {}

  get launchers(): Replica[] {
    return this.replicas.filter(({ name }) => name.startsWith('launcher'));
  }

  /** Call `close` afterwards, also if this fails. */
  async open(): Promise<void> {
    this.copyPackage();
    this.atClose(() => stopPrivatePostgres(join(this.folder, 'postgres')));
    const [databaseUrl] = await Promise.all([this.startPostgres(), this.startBroker()]);
    this.database = await Database.open(databaseUrl);
    this.atClose(() => this.database.close());
    this.targetLink = await this.proxy(() => databaseUrl);
    let turn = 0;
    this.gatewayLink = await this.proxy(() => {
      const urls = this.replicas.flatMap(({ name, url }) =>
        name.startsWith('gateway') && url ? [url] : [],
      );
      return urls[turn++ % urls.length];
    });
    await this.planServices(databaseUrl);
    await Promise.all(this.replicas.map((replica) => replica.start()));
  }

  sql<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    return rowsOf<Row>(this.database.pool, text, values);
  }

  async startPostgres(): Promise<string> {
    const directory = join(this.folder, 'postgres');
    return (await startPrivatePostgres({ directory, install: 'now', log: () => undefined })).url;
  }

  /** SIGINT shuts it down cleanly. After the other two it has to recover from its log. */
  async stopPostgres(signal: 'SIGINT' | 'SIGQUIT' | 'SIGKILL'): Promise<void> {
    const record = readFileSync(join(this.folder, 'postgres/server.json'), 'utf8');
    const server = JSON.parse(record) as ProcessIdentity;
    signalProcess(server, signal);
    await whenGone(server);
  }

  /** Steps run in the reverse of the order in which they were added. */
  atClose(step: () => unknown): void {
    this.undo.push(step);
  }

  async close({ keepFolder = false } = {}): Promise<void> {
    for (const step of this.undo.splice(0).reverse()) {
      await Promise.resolve()
        .then(step)
        .catch((error: unknown) => this.log(`While closing: ${describeError(error)}`));
    }
    if (!keepFolder) rmSync(this.folder, { recursive: true, force: true });
  }

  /** A build during the campaign then changes nothing under it. */
  private copyPackage(): void {
    // Root's PostgreSQL runs as another user.
    chmodSync(this.folder, 0o711);
    for (const name of ['dist', 'package.json'])
      cpSync(name, join(this.folder, name), { recursive: true });
    cpSync('e2e/chaos/fixtures', this.folder, { recursive: true });
    symlinkSync(resolve('node_modules'), join(this.folder, 'node_modules'));
  }

  private async startBroker(): Promise<void> {
    if (this.brokerName === 'built-in') return;
    this.brokerLink = await this.proxy(() => this.broker?.url);
    // Kafka's clients go to the address that it announces, whichever they began with.
    const announced = `advertised.listeners=PLAINTEXT://127.0.0.1:${this.brokerLink.port}`;
    this.broker = await (this.brokerName === 'kafka'
      ? startKafka({ settings: [announced] })
      : startRabbitMq());
    this.atClose(() => this.broker?.stop());
  }

  private async planServices(databaseUrl: string): Promise<void> {
    const url = `http://127.0.0.1:${this.gatewayLink.port}`;
    const topology = await Topology.plan({
      profile: this.brokerName === 'kafka' ? 'kafka' : 'rabbitmq',
      brokerUrl: this.broker && this.brokerLink?.reroute(this.broker.url),
      databaseUrl,
      replicated: REPLICATED,
      env: {
        MILLRACE_URL: url,
        MILLRACE_LAUNCHER_LEASE: '4s',
        MILLRACE_MAX_CONCURRENT_TASKS: '10',
        MILLRACE_SECRET_TARGET: this.targetLink.reroute(databaseUrl),
      },
    });
    this.client = topology.clientOf({ url });
    this.atClose(async () => {
      await Promise.all(this.replicas.map((replica) => replica.stop()));
      await topology.stop();
      for (const { disk } of this.replicas) disk?.close();
    });

    const program: Program = [process.execPath, join(this.folder, 'dist/millrace.js')];
    for (const [name, service] of topology.services) {
      const link = await this.proxy(() => databaseUrl);
      const replica = new Replica(name, service, link, join(this.folder, `${name}.log`));
      this.replicas.push(replica);
      if (name.startsWith('launcher')) replica.disk = await this.mountDisk(name, service.dataDir);
      service.program = replica.disk?.inside(program) ?? program;
      service.env.MILLRACE_DATABASE_URL = link.reroute(databaseUrl);
      service.env.MILLRACE_PORT = '0';
    }
  }

  private mountDisk(name: string, folder: string): Promise<LogDisk | undefined> {
    return LogDisk.mount(folder).catch((error: unknown) => {
      this.log(
        `The disk of ${name} will not be filled, because no tmpfs can be mounted for it (${describeError(error)}). ` +
          'That takes util-linux, and root or unprivileged user namespaces.',
      );
      return undefined;
    });
  }

  private async proxy(targetUrl: () => string | undefined): Promise<FaultyProxy> {
    const proxy = await FaultyProxy.open(targetUrl);
    this.atClose(() => proxy.close());
    return proxy;
  }
}
