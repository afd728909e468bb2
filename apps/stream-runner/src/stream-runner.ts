import { existsSync } from 'node:fs';
import { Launches } from '@millrace/launch';
import { Loop, Resources } from '@millrace/service';
import { findInstances, StreamSignal } from '@millrace/store';
import { Injectable, type OnApplicationBootstrap, type OnModuleDestroy } from '@nestjs/common';
import { processesFolder, runnerDirectory } from './folders.js';
import type { Supervision } from './supervision.js';

const SWEEP_MS = 60_000;

/** Keeps running what the store says should run. While that is nothing, this loop is all there is. */
@Injectable()
export class StreamRunner implements OnApplicationBootstrap, OnModuleDestroy {
  private readonly loop: Loop;
  private supervision: Supervision | undefined;

  constructor(
    private readonly resources: Resources,
    private readonly launches: Launches,
  ) {
    const options = { purpose: 'run the streams', log: resources.log, sweepMs: SWEEP_MS };
    this.loop = new Loop(options, () => this.turn());
  }

  onApplicationBootstrap(): void {
    this.loop.wakeOn(this.resources.database.signals.on(StreamSignal.wanted));
    this.loop.wake();
  }

  async onModuleDestroy(): Promise<void> {
    await this.loop.stop();
    await this.supervision?.close();
  }

  private async turn(): Promise<void> {
    const { resources, launches, loop } = this;
    if (!this.supervision) {
      const mayHaveProcesses = existsSync(processesFolder(runnerDirectory(resources)));
      if (!mayHaveProcesses && (await findInstances(resources.database.pool)).length === 0) return;
      const { Supervision } = await import('./supervision.js');
      this.supervision = new Supervision(resources, launches, loop);
    }
    if ((await this.supervision.reconcile()) === 'busy') return;
    const { supervision } = this;
    this.supervision = undefined;
    await supervision.close();
  }
}
