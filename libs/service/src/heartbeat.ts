import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { HEARTBEAT_MS, recordDeparture, recordHeartbeat } from '@millrace/store';
import { Loop } from './loop.js';
import type { Resources } from './resources.js';

/** Shows operators which services are running, and where. Nothing else depends on it. */
export class Heartbeat {
  private readonly id = randomUUID();
  private readonly loop: Loop;
  /** Settles once the first heartbeat has been tried. */
  readonly begun: Promise<unknown>;

  constructor(
    private readonly resources: Resources,
    services: readonly string[],
  ) {
    const { database, log, version } = resources;
    const facts = { id: this.id, host: hostname(), pid: process.pid, version };
    const first = Promise.withResolvers<null>();
    this.begun = first.promise;
    this.loop = new Loop({ purpose: 'record a heartbeat', log, sweepMs: HEARTBEAT_MS }, () =>
      recordHeartbeat(database.pool, facts, services).finally(() => first.resolve(null)),
    );
    this.loop.wake();
  }

  async close(): Promise<void> {
    await this.loop.stop();
    // A row that cannot be removed now ages out.
    await recordDeparture(this.resources.database.pool, this.id).catch(() => undefined);
  }
}
