import {
  findStepExecutions,
  getJobExecution,
  publishBatchEvents,
  startStepExecutions,
  type StepUpdate,
  updateJobExecutions,
  updateStepExecutions,
} from '@millrace/batch-store';
import { applyEvent } from '@millrace/launch';
import {
  enqueueExecutions,
  findExecutions,
  findWithDescendants,
  type GraphState,
  type GraphStep,
  lockExecutions,
  type Queryable,
  saveGraphSteps,
  takeGraphTurn,
} from '@millrace/store';
import { jobEvents, stepContext, stepEvents, stepName, stepUpdate } from './batch-rows.js';
import type { Decision, Ending } from './decide.js';
import { firstDeadline } from './judge-step.js';
import type { PlannedStep } from './plan-step.js';
import type { Run } from './run.js';

const JOB_STATUS = { completed: 'COMPLETED', failed: 'FAILED', stopped: 'STOPPED' } as const;

/** The run changed after it was read, so the decision is void. It rolls the transaction back. */
export class Overtaken extends Error {}

/** Stores a decision with its children and its events, and returns the steps that it began. */
export async function recordTurn(
  tx: Queryable,
  run: Run,
  seen: GraphState,
  { changed, ended, stop, ending }: Decision,
  planned: PlannedStep[],
): Promise<GraphStep[]> {
  const { id, graph, jobExecutionId } = run;
  const children = planned.flatMap(({ execution }) => execution ?? []);
  const newRows = planned.map(({ label }) => ({
    jobExecutionId,
    stepName: stepName(graph, label),
  }));
  // Sent before it is known whether the turn is ours, which saves a round trip when it is.
  const [, isOurs, childIds, rows] = await Promise.all([
    lockExecutions(tx),
    takeGraphTurn(tx, id, seen),
    children.length > 0 ? enqueueExecutions(tx, children) : [],
    newRows.length > 0 ? startStepExecutions(tx, newRows) : [],
  ]);
  if (!isOurs) throw new Overtaken();

  const idsByName = new Map(children.map(({ name }, index) => [name, childIds[index]]));
  const updates: StepUpdate[] = changed.map(stepUpdate);
  const begun = planned.map((each, index) => {
    const { id: stepExecutionId = null, startTime } = rows[index] ?? {};
    const childId = each.execution && idsByName.get(each.execution.name);
    const step = { ...beginning(run, each, childId, startTime ?? seen.now), stepExecutionId };
    const context = each.execution && stepContext(step, each.execution);
    updates.push({ ...stepUpdate(step), context });
    return step;
  });
  await Promise.all([
    saveGraphSteps(tx, id, (seen.turn ?? 0) + 1, [...changed, ...begun]),
    updates.length > 0 && updateStepExecutions(tx, updates),
    publishBatchEvents(tx, stepEvents(run, [...ended, ...begun], new Date())),
  ]);

  if (stop.length > 0) {
    const family = (await findWithDescendants(tx, stop)).filter(({ plan }) => plan !== null);
    await applyEvent(tx, family, () => ({ type: 'stop-requested', at: new Date() }));
  }
  if (ending) await endRun(tx, run, ending);
  return begun;
}

function beginning(
  { graph }: Run,
  { label, ignoreExitMessage = false, refusal }: PlannedStep,
  childId: number | undefined,
  launchedAt: Date,
): Omit<GraphStep, 'stepExecutionId'> {
  const step = { label, launchedAt, ignoreExitMessage };
  if (childId) {
    const deadline = firstDeadline(launchedAt, graph.options);
    return { ...step, status: 'STARTED', childId, deadline, reason: null, outcome: null };
  }
  return {
    ...step,
    status: 'FAILED',
    childId: null,
    deadline: null,
    reason: refusal ?? 'Another launch of its task holds its idempotency key.',
    outcome: { exitCode: null, exitMessage: null, outputs: {} },
  };
}

async function endRun(tx: Queryable, run: Run, ending: Ending): Promise<void> {
  const { state, reason, ranNothing } = ending;
  const id = run.jobExecutionId;
  const status = JOB_STATUS[state];
  // The job comes first: the store would take one that outlives its execution for a crash.
  const [, job, steps, parent] = await Promise.all([
    updateJobExecutions(tx, [
      { id, status, exitCode: ranNothing ? 'NOOP' : status, exitMessage: reason ?? '' },
    ]),
    getJobExecution(tx, id),
    findStepExecutions(tx, [id]),
    findExecutions(tx, [run.id]),
  ]);
  await Promise.all([
    publishBatchEvents(tx, jobEvents(run.graph, job, steps)),
    applyEvent(tx, parent, () => ({ type: 'graph-ended', at: new Date(), state, reason })),
  ]);
}
