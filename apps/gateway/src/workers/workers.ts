import { isFinal, MillraceError, type WorkersRequest } from '@millrace/contracts';
import { newExecution, noSuchExecution, Planner, requestStop } from '@millrace/launch';
import {
  askForSlots,
  Database,
  enqueueExecutions,
  findByKeys,
  findExecutions,
  lendSlots,
  lockExecutions,
  type Queryable,
  replacePlans,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { Principal } from '../access/rules.js';
import { type Manager, planWorkers } from './plan-workers.js';

@Injectable()
export class Workers {
  constructor(
    private readonly database: Database,
    private readonly planner: Planner,
  ) {}

  /** Queues a worker for each step execution that has none, and frees the manager's slot. */
  launch(managerId: number, request: WorkersRequest, caller: Principal): Promise<number[]> {
    return this.database.transaction(async (tx) => {
      const manager = await lockManager(tx, managerId, caller);
      const platform = this.planner.platform(manager.platform);
      const workers = planWorkers(manager, request, caller);
      const executions = workers.map(({ order, plan }) => newExecution(order, plan(), platform));
      const added = await enqueueExecutions(tx, executions);
      const named = workers.flatMap(({ plan }, index) => {
        const id = added[index];
        return id === undefined ? [] : { id, plan: plan(id) };
      });
      const [holders] = await Promise.all([
        findByKeys(tx, executions),
        replacePlans(tx, named),
        lendSlots(tx, managerId, platform.name),
      ]);
      const ids = new Map(holders.map(({ idempotencyKey, id }) => [idempotencyKey, id]));
      // The stop has passed these by, and the manager is about to hear of it.
      if (manager.stopRequested) await requestStop(tx, [...ids.values()], caller.name);
      return executions.map(({ idempotencyKey }) => ids.get(idempotencyKey) as number);
    });
  }

  askForSlot(managerId: number, caller: Principal): Promise<void> {
    return this.database.transaction(async (tx) => {
      const { platform } = await lockManager(tx, managerId, caller);
      await askForSlots(tx, managerId, this.planner.platform(platform));
    });
  }
}

async function lockManager(tx: Queryable, id: number, { task }: Principal): Promise<Manager> {
  if (task && task.executionId !== id) {
    const message = 'A task can manage workers only in its own name.';
    throw new MillraceError('FORBIDDEN', { kind: 'forbidden', message });
  }
  const [, [manager]] = await Promise.all([lockExecutions(tx), findExecutions(tx, [id])]);
  if (!manager) throw noSuchExecution(id);
  const { state, attempt, plan } = manager;
  const isRunning = state !== 'queued' && !isFinal(state) && attempt === (task?.attempt ?? attempt);
  if (isRunning && plan?.kind === 'process') return { ...manager, plan };
  throw new MillraceError('NOT_A_MANAGER', {
    kind: 'conflict',
    message: `Execution ${id} is not a running program that Millrace started, so it can have no workers.`,
  });
}
