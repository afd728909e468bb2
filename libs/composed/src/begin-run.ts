import { randomUUID } from 'node:crypto';
import {
  findInstanceExecutions,
  type JobParameter,
  type JobStart,
  PARAMETER_TYPES,
  parseJobArguments,
  publishBatchEvents,
  requirePublishable,
  startJobExecution,
} from '@millrace/batch-store';
import { type GraphPlan, maskValue } from '@millrace/contracts';
import { applyEvent } from '@millrace/launch';
import {
  addGraphRun,
  type Database,
  type Execution,
  findAppVersions,
  findExecutions,
  findGraphRun,
  lockExecutions,
  type Queryable,
  readGraph,
  saveGraphSteps,
} from '@millrace/store';
import { jobEvents } from './batch-rows.js';
import { carryOver, type EarlierRun } from './carry-over.js';
import { notRestartable, reasonOfRefusal } from './errors.js';
import { type Graph, graphOf } from './graph.js';

const UUID_PARAMETER = 'ctr.id';

export interface Beginning extends Pick<
  JobStart,
  'parameters' | 'increment' | 'rerunUnidentified'
> {
  /** The run to go on from. The default is the one before it in its job instance, if there is one. */
  earlierId?: number;
  /** A label from which completed steps run again too. */
  from?: string;
}

/** Begins a launch that is still queued, or fails it with the reason why it cannot begin. */
export async function beginQueuedRun(database: Database, id: number): Promise<void> {
  const whileQueued = (work: (tx: Queryable, run: Execution) => Promise<void>): Promise<void> =>
    database.transaction(async (tx) => {
      const [, [execution]] = await Promise.all([lockExecutions(tx), findExecutions(tx, [id])]);
      if (execution?.state === 'queued') await work(tx, execution);
    });
  try {
    await whileQueued((tx, execution) => {
      const graph = graphOf(execution.name, execution.plan as GraphPlan);
      return beginRun(tx, execution, graph, launchOf(graph));
    });
  } catch (error) {
    const reason = reasonOfRefusal(error);
    await whileQueued((tx, execution) =>
      applyEvent(tx, [execution], () => ({
        type: 'graph-ended',
        at: new Date(),
        state: 'failed',
        reason,
      })),
    );
  }
}

export function launchOf({ plan, options: { incrementer } }: Graph): Beginning {
  const parameters: JobParameter[] = parseJobArguments(plan.args)
    .filter(({ name }) => !name.startsWith('app.'))
    .map((parameter) => ({ ...parameter, value: maskValue(parameter.name, parameter.value) }));
  if (incrementer === 'uuid' && !parameters.some(({ name }) => name === UUID_PARAMETER)) {
    const type = PARAMETER_TYPES.string;
    parameters.push({ name: UUID_PARAMETER, type, value: randomUUID(), identifying: true });
  }
  return { parameters, increment: incrementer === 'run.id', rerunUnidentified: true };
}

/** Starts the job of a queued execution, which was read after `lockExecutions`. */
export async function beginRun(
  tx: Queryable,
  execution: Execution,
  graph: Graph,
  { earlierId, from, ...start }: Beginning,
): Promise<void> {
  const { id, name } = execution;
  await requirePublishable(tx, graph.options.destinations);
  const job = await startJobExecution(tx, { ...start, jobName: name, taskExecutionId: id });
  const appNames = new Set([...graph.children.values()].map(({ app }) => app.name));
  const [apps, ofInstance] = await Promise.all([
    findAppVersions(tx, [...appNames]),
    findInstanceExecutions(tx, job.instanceId),
  ]);
  const earlier = await readEarlierRun(tx, earlierId ?? ofInstance[1]?.taskExecutionId);
  const { steps, unfinishedChildren } = carryOver(graph, earlier, from);
  const appVersions = apps.filter(({ type }) => type === 'task');
  await Promise.all([
    addGraphRun(tx, { id, jobExecutionId: job.id, appVersions, unfinishedChildren }),
    saveGraphSteps(tx, id, 0, steps),
    applyEvent(tx, [execution], () => ({ type: 'graph-started', at: new Date() })),
    publishBatchEvents(tx, jobEvents(graph, job, [])),
  ]);
}

async function readEarlierRun(tx: Queryable, id: number | null | undefined): Promise<EarlierRun> {
  const [state, run] = id ? await Promise.all([readGraph(tx, id), findGraphRun(tx, id)]) : [];
  if (state?.state === 'running') {
    throw notRestartable(`Execution ${id} is still running.`, 'Wait for its end, or stop it.');
  }
  return { steps: state?.steps ?? [], unfinishedChildren: run?.unfinishedChildren ?? {} };
}
