import type { MillraceError } from '@millrace/contracts';
import { failuresSoFar, stepsFrom } from '@millrace/dsl';
import type { GraphStep, StepWithChild } from '@millrace/store';
import { notRestartable } from './errors.js';
import type { Graph } from './graph.js';
import { hasStarted, judgeStep, mayStillRun } from './judge-step.js';
import { RunSteps } from './run-steps.js';

export interface EarlierRun {
  steps: StepWithChild[];
  unfinishedChildren: Record<string, number>;
}

export interface CarriedOver {
  /** The steps that will not run again. */
  steps: GraphStep[];
  unfinishedChildren: Record<string, number>;
}

/** What a restart keeps of the run before it. */
export function carryOver(graph: Graph, earlier: EarlierRun, from?: string): CarriedOver {
  const rerun = new Set(from === undefined ? [] : stepsFrom(graph.flow, from));
  const unfinished = new Map(Object.entries(earlier.unfinishedChildren));
  const kept = new RunSteps();
  for (const each of earlier.steps.filter(({ step }) => graph.children.has(step.label))) {
    const { label } = each.step;
    if (each.child && mayStillRun(each.child) && !rerun.has(label)) throw stillLost(each);
    const step = corrected(graph, each);
    const isSettled = step.status === 'COMPLETED' || step.status === 'ABANDONED';
    if (isSettled && !rerun.has(label)) kept.set({ ...step, stepExecutionId: null });
    if (each.child && hasStarted(each.child)) unfinished.set(label, each.child.id);
  }

  // A step can complete and yet fail its flow, as by a message of its own. Kept, it would do so again.
  for (const { label } of failuresSoFar(graph.flow, kept.outcomes)) {
    if (!kept.get(label)) continue;
    for (const following of stepsFrom(graph.flow, label)) kept.delete(following);
  }
  // What follows a step that is run anew may get other input, so it does not go on where it was.
  for (const label of rerun) if (label !== from) unfinished.delete(label);
  return { steps: kept.all(), unfinishedChildren: Object.fromEntries(unfinished) };
}

/** A child that was given up as lost may since have turned out to have completed. */
function corrected({ options }: Graph, { step, child }: StepWithChild): GraphStep {
  if (!step.outcome?.unknown || child?.state !== 'completed') return step;
  const circumstances = { now: step.launchedAt, stopping: false, limits: options };
  return judgeStep({ ...step, outcome: null }, child, circumstances);
}

function stillLost({ step: { label, childId } }: StepWithChild): MillraceError {
  return notRestartable(
    `Step "${label}" (execution ${childId}) is lost, and may still be running.`,
    `Bring its launcher back. To run it again regardless, restart with --from ${label}.`,
  );
}
