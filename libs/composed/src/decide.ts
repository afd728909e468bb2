import { type FlowResult, route } from '@millrace/dsl';
import type { GraphState, GraphStep, StepWithChild } from '@millrace/store';
import type { Graph } from './graph.js';
import { judgeStep } from './judge-step.js';
import type { RunSteps } from './run-steps.js';

const FAILURES_NAMED = 5;

export interface Ending {
  state: 'completed' | 'failed' | 'stopped';
  reason: string | null;
  /** Every outcome was that of an earlier run. */
  ranNothing?: boolean;
}

export interface Decision {
  /** Steps that were recorded before, as they are now. */
  changed: GraphStep[];
  /** Those that have just ended, as they were before routing abandoned any. */
  ended: GraphStep[];
  /** The children that have run out of time. */
  stop: number[];
  /** The labels to launch. */
  start: string[];
  ending: Ending | undefined;
}

/** What a run does next. It depends only on what is given, and leaves `steps` as it found them. */
export function decide(
  graph: Graph,
  steps: RunSteps,
  { now, stopRequested, jobStatus }: Omit<GraphState, 'state' | 'turn'>,
  news: StepWithChild[],
): Decision {
  const stopping = stopRequested || jobStatus !== 'STARTED';
  const changed = new Map<string, GraphStep>();
  const before = new Map<string, GraphStep>();
  const change = (from: GraphStep, to: GraphStep): void => {
    if (!before.has(from.label)) before.set(from.label, from);
    changed.set(to.label, to);
    steps.set(to);
  };

  for (const { step, child } of news) {
    const judged = judgeStep(step, child, { now, stopping, limits: graph.options });
    if (judged !== step) change(step, judged);
  }

  const ended = [...changed.values()].filter(({ outcome }) => outcome);

  let start: string[] = [];
  let ending: Ending | undefined;
  if (!stopping) {
    const routing = route(graph.flow, steps.outcomes, graph.options);
    for (const step of routing.abandoned.map((label) => steps.get(label)))
      if (step?.status === 'FAILED') change(step, { ...step, status: 'ABANDONED' });
    start = routing.start;
    ending = routing.result && endingOf(graph, steps, routing.result);
  } else if (steps.running.size === 0) {
    const reason = stopRequested ? 'Stopped on request.' : 'Its job was stopped on request.';
    ending = { state: 'stopped', reason };
  }

  for (const step of before.values()) steps.set(step);
  const all = [...changed.values()];
  return {
    changed: all,
    ended,
    stop: all.flatMap(({ outcome, reason, childId }) => (!outcome && reason && childId) || []),
    start,
    ending,
  };
}

function endingOf({ children }: Graph, steps: RunSteps, result: FlowResult): Ending {
  if (result.status === 'COMPLETED') {
    const all = steps.all();
    return all.length > 0 && all.every(({ stepExecutionId }) => stepExecutionId === null)
      ? { state: 'completed', reason: 'Every step had already completed.', ranNothing: true }
      : { state: 'completed', reason: null };
  }
  const named = result.failures.slice(0, FAILURES_NAMED).map(({ label, reason }) => {
    const step = steps.get(label);
    if (!step) return reason;
    const name = children.get(label)?.name;
    if (step.childId === null) return `Step "${label}" (${name}) was not launched: ${step.reason}`;
    return `${reason} See execution ${step.childId} of ${name}${step.reason ? `: ${step.reason}` : '.'}`;
  });
  const more = result.failures.length - named.length;
  return {
    state: 'failed',
    reason: named.join(' ') + (more > 0 ? ` And ${more} more failed.` : ''),
  };
}
