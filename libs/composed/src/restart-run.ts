import { findInstanceExecutions, getJobExecution, RUN_ID } from '@millrace/batch-store';
import type { GraphPlan } from '@millrace/contracts';
import { type Caller, newExecution, type Planner } from '@millrace/launch';
import {
  type Database,
  enqueueExecutions,
  type Execution,
  type ExecutionRecord,
  findExecutions,
  findGraphRun,
  lockExecutions,
  type Queryable,
} from '@millrace/store';
import { type Beginning, beginRun, launchOf } from './begin-run.js';
import { notRestartable } from './errors.js';
import { type Graph, graphOf } from './graph.js';

export interface Restart {
  execution: ExecutionRecord & { plan: GraphPlan };
  /** A label from which completed steps run again too. */
  from?: string;
  caller: Caller;
}

/**
 * Launches a run's plan again, without the steps that are done, and returns the new execution's id.
 * It begins in the same transaction, so that a refusal reaches the caller and leaves nothing behind.
 */
export function restartRun(
  database: Database,
  planner: Planner,
  { execution, from, caller }: Restart,
): Promise<number> {
  const { name, plan, platform, correlationId } = execution;
  const graph = graphOf(name, plan);
  const order = { request: { name, correlationId }, caller };
  const again = newExecution(order, plan, planner.platform(platform));
  return database.transaction(async (tx) => {
    await lockExecutions(tx);
    const beginning = await beginningAfter(tx, execution, graph, from);
    const [id = 0] = await enqueueExecutions(tx, [again]);
    const [queued] = await findExecutions(tx, [id]);
    await beginRun(tx, queued as Execution, graph, { ...beginning, from });
    return id;
  });
}

async function beginningAfter(
  tx: Queryable,
  { id, state }: Execution,
  graph: Graph,
  from: string | undefined,
): Promise<Beginning> {
  const run = await findGraphRun(tx, id);
  if (!run && state === 'queued') throw notRestartable(`Execution ${id} has not begun yet.`);
  if (!run) return launchOf(graph);
  const { parameters, instanceId } = await getJobExecution(tx, run.jobExecutionId);
  const [latest] = await findInstanceExecutions(tx, instanceId);
  if (latest?.status !== 'COMPLETED') return { parameters, rerunUnidentified: true };
  if (from === undefined) {
    throw notRestartable(
      `This run has completed, in execution ${latest.taskExecutionId}.`,
      'To run a part of it again, add --from <label>. To run all of it, use "task execution relaunch".',
    );
  }
  // A completed instance is closed, so the outcomes move to a new one.
  return {
    parameters: parameters.filter(({ name }) => name !== RUN_ID),
    increment: true,
    earlierId: latest.taskExecutionId ?? id,
  };
}
