import { randomUUID } from 'node:crypto';
import {
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  writeFileSync,
} from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';
import { LocalPlatform, stopLocalTasks } from '@millrace/platforms';
import { lockDirectory } from '@millrace/processes';
import { Loop, type Resources, throughOutages } from '@millrace/service';
import { CHECKS_PER_LEASE } from '@millrace/launch';
import { DefinitionSignal, ExecutionSignal, findCleanedUp, renewLease } from '@millrace/store';
import { filter } from 'rxjs';
import { removeAbandonedDeployments } from './abandoned-deployments.js';
import { Accounts } from './accounts.js';
import { DiskRoom } from './disk-room.js';
import { removeStrayAttempts } from './stray-attempts.js';

const TIDY_MS = 600_000;
const LEASES_PER_STRAY_SWEEP = 4;

/** A launcher's folder, and what goes with it across restarts: its identity, lease and local tasks. */
export class LauncherHome {
  private readonly lease: Loop;
  private readonly tidying: Loop;
  private readonly straySweeps: Loop[];
  private draining = false;

  private constructor(
    readonly id: string,
    readonly accounts: Accounts,
    private readonly resources: Resources,
    private readonly disk: DiskRoom,
    private readonly unlock: () => void,
  ) {
    const { log, settings, database } = resources;
    this.lease = new Loop(
      { purpose: 'renew the lease', log, sweepMs: settings.launcherLease / CHECKS_PER_LEASE },
      () => this.renewLease(),
    );
    this.lease.wake();
    this.tidying = new Loop(
      { purpose: 'remove working directories', log, sweepMs: TIDY_MS },
      async () => {
        for (const platform of await accounts.all())
          await platform.removeLeftovers(
            await findCleanedUp(database.pool, await platform.leftovers()),
          );
      },
    );
    this.tidying.wakeOn(database.signals.on(ExecutionSignal.cleanUp));
    this.tidying.wake();
    const sweepMs = settings.launcherLease * LEASES_PER_STRAY_SWEEP;
    const destroyed = database.signals
      .on(DefinitionSignal.destroyed)
      .pipe(filter((subject) => subject !== null));
    this.straySweeps = accounts.clusters.map((cluster) => {
      const purpose = `look for stray tasks on ${cluster.account.name}`;
      const loop = new Loop({ purpose, log, sweepMs }, async () => {
        await removeStrayAttempts(database.pool, cluster);
        await removeAbandonedDeployments(resources, cluster);
      });
      // Not at once, so that a start loads no cluster's client.
      loop.wakeIn(sweepMs);
      loop.wakeOn(destroyed);
      return loop;
    });
  }

  static async open(resources: Resources): Promise<LauncherHome> {
    const { settings, installation, programsDirectory } = resources;
    // Execution ids start again in another database, so each has a folder of its own.
    const directory = join(settings.dataDir, 'launcher', installation.id);
    mkdirSync(directory, { recursive: true, mode: 0o700 });
    const unlock = lockDirectory(directory);
    const local = await LocalPlatform.open({
      directory: join(directory, 'local'),
      supervisorScript: join(programsDirectory, 'supervisor.js'),
    });
    const accounts = new Accounts(local, directory, resources);
    const disk = new DiskRoom(directory, resources.log);
    const home = new LauncherHome(lastingId(directory), accounts, resources, disk, unlock);
    // Before any claim: an execution whose launcher has no lease could never be found lost.
    await throughOutages(resources.log, () => home.renewLease());
    return home;
  }

  takesWork(): boolean {
    return !this.draining && !this.disk.isFull();
  }

  /** Tells the other launchers to leave no slots for this one. */
  beginDrain(): void {
    this.draining = true;
    this.lease.wake();
  }

  async close(): Promise<void> {
    await Promise.all([this.lease, this.tidying, ...this.straySweeps].map((loop) => loop.stop()));
    await this.accounts.close();
    this.unlock();
  }

  private renewLease(): Promise<void> {
    const { database, settings } = this.resources;
    return renewLease(database.pool, {
      id: this.id,
      host: hostname(),
      leaseMs: settings.launcherLease,
      labels: settings.launcherLabels,
      capacity: settings.launcherCapacity,
      draining: !this.takesWork(),
    });
  }
}

function lastingId(directory: string): string {
  const file = join(directory, 'id');
  if (!existsSync(file)) {
    writeFileSync(`${file}.new`, randomUUID(), { flush: true });
    renameSync(`${file}.new`, file);
  }
  return readFileSync(file, 'utf8');
}

/** The folders of the launchers that have run in a data directory. */
export function launcherDirectories(dataDir: string): string[] {
  const root = join(dataDir, 'launcher');
  return existsSync(root) ? readdirSync(root).map((name) => join(root, name)) : [];
}

/** Stops the local tasks of a data directory, and returns how many there were. */
export async function stopTasksIn(dataDir: string): Promise<number> {
  const counts = await Promise.all(
    launcherDirectories(dataDir).map((directory) => stopLocalTasks(join(directory, 'local'))),
  );
  return counts.reduce((sum, count) => sum + count, 0);
}
