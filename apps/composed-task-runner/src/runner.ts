import { RunDriver } from '@millrace/composed';
import { Planner } from '@millrace/launch';
import { Loop, Resources } from '@millrace/service';
import { ExecutionSignal, findUnfinishedGraphs } from '@millrace/store';
import {
  type BeforeApplicationShutdown,
  Injectable,
  type OnApplicationBootstrap,
} from '@nestjs/common';

const SWEEP_MS = 10_000;

/** Advances each run when there is news of it. Each has its own loop, so none can hold up another. */
@Injectable()
export class Runner implements OnApplicationBootstrap, BeforeApplicationShutdown {
  private readonly runs = new Map<number, Loop>();
  private readonly sweep: Loop;
  private closing = false;

  constructor(
    private readonly resources: Resources,
    private readonly planner: Planner,
  ) {
    const { database, log } = resources;
    this.sweep = new Loop(
      { purpose: 'look for composed tasks', log, sweepMs: SWEEP_MS },
      async () => {
        // Those known here too, because another runner may have ended them.
        for (const id of [...(await findUnfinishedGraphs(database.pool)), ...this.runs.keys()])
          this.wake(id);
      },
    );
  }

  onApplicationBootstrap(): void {
    this.resources.database.signals
      .on(ExecutionSignal.graph)
      .subscribe((id) => (id === null ? this.sweep.wake() : this.wake(Number(id))));
    this.sweep.wake();
  }

  async beforeApplicationShutdown(): Promise<void> {
    this.closing = true;
    await Promise.all([this.sweep, ...this.runs.values()].map((loop) => loop.stop()));
  }

  private wake(id: number): void {
    if (!this.closing) (this.runs.get(id) ?? this.follow(id)).wake();
  }

  private follow(id: number): Loop {
    const { database, log } = this.resources;
    const driver = new RunDriver({ database, planner: this.planner }, id);
    const loop: Loop = new Loop({ purpose: `advance execution ${id}`, log }, async () => {
      const outlook = await driver.advance();
      if (typeof outlook === 'number') loop.wakeIn(outlook);
      if (outlook !== 'over') return;
      this.runs.delete(id);
      void loop.stop();
    });
    this.runs.set(id, loop);
    return loop;
  }
}
