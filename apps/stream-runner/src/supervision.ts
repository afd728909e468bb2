import { mkdirSync } from 'node:fs';
import { hostname } from 'node:os';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@millrace/contracts';
import type { Launches } from '@millrace/launch';
import { lockDirectory } from '@millrace/processes';
import { batched, type Loop, type Resources } from '@millrace/service';
import {
  changeCatalog,
  findInstances,
  type InstanceReport,
  removeInstances,
  reportInstances,
  type StreamInstance,
} from '@millrace/store';
import { runBuiltIn } from './built-in-app.js';
import { runContainer } from './containers/container-app.js';
import { Containers } from './containers/containers.js';
import { runnerDirectory } from './folders.js';
import { Instance, type Run } from './instance.js';
import { Lead } from './lead.js';
import { runProcess } from './processes/process-app.js';
import { Processes } from './processes/processes.js';

const RETRY_MS = 500;

/** Starts and stops instances until they match their rows in the store. */
export class Supervision {
  private readonly live = new Map<number, Instance>();
  /** The streams whose retired instances are being stopped. Their new ones wait for that. */
  private readonly retiring = new Map<string, Promise<void>>();
  private readonly processes: Processes;
  private readonly containers: Containers;
  private readonly lead: Lead;
  private readonly unlock: () => void;
  private term: AbortSignal | undefined;

  private readonly report = batched(async (reports: InstanceReport[]) => {
    await changeCatalog(this.resources.database, (tx) => reportInstances(tx, reports));
    return reports.map(() => undefined);
  });

  constructor(
    private readonly resources: Resources,
    private readonly launches: Launches,
    private readonly loop: Loop,
  ) {
    const directory = runnerDirectory(resources);
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    this.unlock = lockDirectory(directory);
    this.processes = new Processes(resources, directory);
    this.containers = new Containers(resources, directory);
    this.lead = new Lead(resources.database, `${hostname()}:${directory}`, () => loop.wake());
  }

  /** `idle` when nothing should run, and nothing does. */
  async reconcile(): Promise<'busy' | 'idle'> {
    const { term, standingBy } = this.lead;
    if (term !== this.term) await this.letGo();
    if (standingBy) await this.processes.clear();
    const stopping = new Set(this.retiring.keys());
    const rows = await findInstances(this.resources.database.pool);
    if (term && term !== this.term) {
      // Another runner may have led meanwhile, and replaced instances that still run here.
      await this.processes.stopAllBut(rows.map(({ id }) => id));
      this.term = term;
    }
    if (rows.length === 0 && stopping.size === 0) {
      await this.processes.clear();
      return 'idle';
    }
    if (!term || term.aborted) return 'busy';
    for (const stream of new Set(rows.map((row) => row.stream))) {
      if (!stopping.has(stream))
        this.adjust(
          stream,
          rows.filter((row) => row.stream === stream),
        );
    }
    return 'busy';
  }

  /** Built-in apps stop. The others go on, for the next runner to adopt. */
  async close(): Promise<void> {
    await this.letGo();
    await Promise.all([this.processes.close(), this.containers.close(), this.lead.close()]);
    this.unlock();
  }

  private adjust(stream: string, rows: StreamInstance[]): void {
    const retired = rows.filter(({ wanted }) => !wanted);
    if (retired.length === 0) {
      for (const row of rows) if (!this.live.has(row.id)) this.live.set(row.id, this.start(row));
      return;
    }
    const done = this.retire(
      retired,
      rows.filter(({ wanted }) => wanted),
    )
      .catch((error: unknown) => {
        this.resources.log(
          `Cannot stop apps of ${stream}, and will keep trying: ${describeError(error)}`,
        );
        return sleep(RETRY_MS);
      })
      .then(() => {
        this.retiring.delete(stream);
        this.loop.wake();
      });
    this.retiring.set(stream, done);
  }

  private start(row: StreamInstance): Instance {
    const { resources, launches, processes, containers } = this;
    const host = (run: Run): Promise<void> => {
      if (row.plan.kind === 'built-in') return runBuiltIn(run, resources, launches);
      if (row.plan.platform) return runContainer(run, resources, containers, processes.links);
      return runProcess(run, resources, processes);
    };
    return new Instance(row, resources, this.report, host);
  }

  private async retire(rows: StreamInstance[], wanted: StreamInstance[]): Promise<void> {
    await Promise.all(
      rows.map(async (row) => {
        const { id } = row;
        await this.live.get(id)?.end('stop');
        this.live.delete(id);
        await (row.plan.platform ? this.containers.remove(row) : this.processes.stop(id));
      }),
    );
    await this.containers.withdraw(rows, wanted);
    const ids = rows.map(({ id }) => id);
    await changeCatalog(this.resources.database, (tx) => removeInstances(tx, ids));
  }

  private async letGo(): Promise<void> {
    await Promise.all([
      ...[...this.live.values()].map((each) => each.end('let-go')),
      ...this.retiring.values(),
    ]);
    this.live.clear();
    this.term = undefined;
  }
}
