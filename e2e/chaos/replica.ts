import { appendFileSync, existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { lockHolder, type ProcessIdentity } from '@millrace/processes';
import type { CommandRun, ServiceProcess } from '@millrace/testing';
import type { LogDisk } from './log-disk.js';
import type { FaultyProxy } from './proxy.js';

export function supervisorIn(dataDir: string): ProcessIdentity | null {
  const homes = join(dataDir, 'launcher');
  const [home] = existsSync(homes) ? readdirSync(homes) : [];
  return home ? lockHolder(join(homes, home, 'local')) : null;
}

/** One process of a service, which is started again if it ends unasked. */
export class Replica {
  /** The last words of each process that ended by itself. */
  readonly crashes: string[] = [];
  disk: LogDisk | undefined;
  private wanted = false;
  private living: Promise<void> | undefined;
  private ready = false;

  constructor(
    readonly name: string,
    private readonly service: ServiceProcess,
    /** Its own way to the database, so that it can be cut off alone. */
    readonly databaseLink: FaultyProxy,
    private readonly logFile: string,
  ) {}

  get pid(): number | undefined {
    return this.service.process?.child.pid;
  }

  get url(): string | undefined {
    return this.ready ? this.service.url : undefined;
  }

  /** A launcher's supervisor, while it has one. */
  get supervisor(): ProcessIdentity | null {
    return supervisorIn(this.disk?.path ?? this.service.dataDir);
  }

  /** Resolves once it is ready, or has been stopped. */
  async start(): Promise<void> {
    this.wanted = true;
    this.living ??= this.live();
    while (this.wanted && !this.ready) await sleep(50);
  }

  signal(signal: NodeJS.Signals): void {
    this.service.process?.child.kill(signal);
  }

  async stop(signal: NodeJS.Signals = 'SIGKILL'): Promise<void> {
    this.wanted = false;
    this.signal(signal);
    await this.living;
    this.living = undefined;
  }

  private async live(): Promise<void> {
    while (this.wanted) {
      const starting = this.service.start();
      const run = this.service.process as CommandRun;
      run.child.stderr?.on('data', (text: string) => appendFileSync(this.logFile, text));
      this.ready = await starting.then(
        () => true,
        () => false,
      );
      const { stderr } = await run.finished;
      this.ready = false;
      if (!this.wanted) return;
      this.crashes.push(stderr.slice(-1500));
      await sleep(1000);
    }
  }
}
