import { describeError } from '@millrace/contracts';
import { Launches } from '@millrace/launch';
import { batched } from '@millrace/service';
import {
  changeSchedules,
  Database,
  enqueueExecutions,
  findStartableFirings,
  isConnectionError,
  type NewExecution,
  type ScheduledFiring,
  settleFirings,
  stillWaiting,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { announce } from './events.js';
import { launchOrder } from './launch-order.js';

type Prepared = { firing: ScheduledFiring } & ({ execution: NewExecution } | { reason: string });

/**
 * Turns waiting firings into executions. Planning may have to fetch an app, so it happens outside
 * any transaction and holds up no other firing. Several processes may plan one firing; the first to
 * commit queues its execution.
 */
@Injectable()
export class FiringStarter {
  private readonly commit = batched((prepared: Prepared[]) => this.save(prepared));

  constructor(
    private readonly database: Database,
    private readonly launches: Launches,
  ) {}

  findStartable(): Promise<ScheduledFiring[]> {
    return changeSchedules(this.database, findStartableFirings);
  }

  /** Resolves to whether it could be planned. When it rejects, the firing still waits. */
  async start(firing: ScheduledFiring): Promise<boolean> {
    const prepared = await this.prepare(firing);
    await this.commit(prepared);
    return 'execution' in prepared;
  }

  private async prepare(firing: ScheduledFiring): Promise<Prepared> {
    // Its author's rights were checked when the schedule was saved.
    const caller = { name: `schedule:${firing.name}`, mayDefine: true };
    try {
      const order = await launchOrder(firing, firing.logicalTime, caller);
      return { firing, execution: (await this.launches.plan(order)).execution };
    } catch (error) {
      if (isConnectionError(error)) throw error;
      return { firing, reason: describeError(error) };
    }
  }

  private async save(prepared: Prepared[]): Promise<undefined[]> {
    await changeSchedules(this.database, async (tx) => {
      const waiting = await stillWaiting(
        tx,
        prepared.map(({ firing }) => firing.firingId),
      );
      const ours = prepared.filter(({ firing }) => waiting.has(firing.firingId));
      const planned = ours.filter((each) => 'execution' in each);
      const failed = ours.filter((each) => 'reason' in each);
      const ids = await enqueueExecutions(
        tx,
        planned.map(({ execution }) => execution),
      );
      await settleFirings(tx, [
        ...planned.map(({ firing }, index) => ({
          id: firing.firingId,
          state: 'launched' as const,
          executionId: ids[index],
        })),
        ...failed.map(({ firing, reason }) => ({
          id: firing.firingId,
          state: 'failed' as const,
          reason,
        })),
      ]);
      await announce(
        tx,
        failed.map(({ firing, reason }) => ({
          schedule: firing,
          state: 'failed',
          logicalTime: firing.logicalTime,
          reason,
        })),
      );
    });
    return [];
  }
}
