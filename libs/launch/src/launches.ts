import { type LaunchReceipt, MillraceError, type SchemaTarget } from '@millrace/contracts';
import { batched, batchedLookUp, Resources } from '@millrace/service';
import {
  changeCatalog,
  enqueueExecutions,
  findAppVersions,
  findByKeys,
  findDefinitions,
  findExecutions,
  type Generation,
  type KeyedExecution,
  type LaunchableDefinition,
  lockExecutions,
  type NewExecution,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { defineTask } from './define-task.js';
import { invalidLaunch, noSuchDefinition, noSuchExecution } from './errors.js';
import type { LaunchOrder } from './new-execution.js';
import { type Planned, Planner } from './planner.js';

export function schemaTargetOf(generation: Generation): SchemaTarget {
  return generation === 'boot2' ? 'boot2' : 'boot3';
}

/** Accepts launches. Those that arrive together share their statements and their commit. */
@Injectable()
export class Launches {
  private readonly findDefinition = batchedLookUp(
    (names: string[]) => findDefinitions(this.resources.database.pool, names),
    ({ name }) => name,
  );

  private readonly enqueue = batched(async (executions: NewExecution[]) => {
    const [, ids] = await this.resources.database.atomically((tx) => [
      executions.some(({ refuseAbove }) => refuseAbove !== null) && lockExecutions(tx),
      enqueueExecutions(tx, executions),
    ]);
    return ids;
  });

  private readonly findKeyHolders = batched(async (requests: LaunchOrder['request'][]) => {
    const found = await findByKeys(this.resources.database.pool, requests);
    return requests.map(() => found);
  });

  constructor(
    private readonly resources: Resources,
    private readonly planner: Planner,
  ) {}

  /** Resolves once the execution is safe in the store. A full platform queues it unless told to refuse. */
  launch(order: LaunchOrder): Promise<LaunchReceipt> {
    return this.accept(order, () => this.plan(order));
  }

  /** Plans a launch without making it, for a caller that queues it in a transaction of its own. */
  async plan(order: LaunchOrder): Promise<Planned> {
    const { name } = order.request;
    const definition = (await this.findDefinition(name)) ?? (await this.autoCreate(order));
    if (!definition) throw noSuchDefinition(name);
    return this.planner.plan(order, definition);
  }

  /** Launches an earlier execution's plan again: the same version, properties and arguments. */
  async repeat(
    executionId: number,
    order: Omit<LaunchOrder, 'request'> & {
      request?: Omit<LaunchOrder['request'], 'name' | 'deploymentProps'>;
    },
  ): Promise<LaunchReceipt> {
    const [earlier] = await findExecutions(this.resources.database.pool, [executionId]);
    if (!earlier) throw noSuchExecution(executionId);
    const { name, plan, platform } = earlier;
    if (!plan)
      throw invalidLaunch(
        `Execution ${executionId} was not started by Millrace, so there is no launch to repeat.`,
        `Launch it with "millrace task launch ${name}".`,
      );
    const whole = { ...order, request: { ...order.request, name } };
    // Repeating a job's restart is a plain launch, not a restart of that same job execution.
    const { MILLRACE_RESTART_JOB_EXECUTION_ID, ...env } = plan.env ?? {};
    const again = {
      ...plan,
      args: order.request?.args ?? plan.args,
      env: { ...env, ...order.env },
    };
    return this.accept(whole, async () => ({
      execution: await this.planner.executionOf(whole, again, this.planner.platform(platform)),
      warnings: [],
    }));
  }

  private async accept(
    { request }: LaunchOrder,
    plan: () => Promise<Planned>,
  ): Promise<LaunchReceipt> {
    try {
      const { execution, warnings } = await plan();
      const executionId = await this.enqueue(execution);
      if (executionId === undefined) throw platformFull(execution);
      return {
        executionId,
        schemaTarget: schemaTargetOf(execution.generation),
        duplicate: false,
        warnings,
      };
    } catch (error) {
      // A repeated request gets its first answer, even if it could not be launched today.
      if (!(error instanceof MillraceError) || !(request.idempotencyKey ?? request.taskId))
        throw error;
      const holders = await this.findKeyHolders(request);
      const first = holders.find(
        ({ name, idempotencyKey }) =>
          name === request.name && idempotencyKey && idempotencyKey === request.idempotencyKey,
      );
      if (first)
        return {
          executionId: first.id,
          schemaTarget: schemaTargetOf(first.generation),
          duplicate: true,
          warnings: [],
        };
      const namesake = holders.find(({ taskId }) => taskId && taskId === request.taskId);
      throw namesake ? taskIdTaken(namesake) : error;
    }
  }

  private async autoCreate({
    request: { name },
    caller,
  }: LaunchOrder): Promise<LaunchableDefinition | undefined> {
    const { database, settings } = this.resources;
    if (!settings.autoCreateTaskDefinitions) return undefined;
    return changeCatalog(database, async (tx) => {
      const [[existing], apps] = await Promise.all([
        findDefinitions(tx, [name]),
        findAppVersions(tx, [name]),
      ]);
      if (existing || !apps.some(({ type }) => type === 'task')) return existing;
      await defineTask(
        tx,
        { name, dsl: name, description: '', properties: {} },
        { action: 'CREATE', by: caller.name },
      );
      return (await findDefinitions(tx, [name]))[0];
    });
  }
}

function platformFull({ name, refuseAbove }: NewExecution): MillraceError {
  return new MillraceError('PLATFORM_FULL', {
    kind: 'full',
    message: `Cannot launch task ${name}. The maximum concurrent task executions is at its limit [${refuseAbove}].`,
    remedy: 'Add --queue (whenFull=queue) to wait for a slot, or raise --max-concurrent-tasks.',
  });
}

function taskIdTaken({ id, taskId }: KeyedExecution): MillraceError {
  return new MillraceError('DUPLICATE_TASK_ID', {
    kind: 'conflict',
    message: `The task id "${taskId}" belongs to execution ${id}.`,
    remedy: 'Choose another. To repeat a request safely, give it an idempotencyKey.',
  });
}
