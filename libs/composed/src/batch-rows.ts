// A run is also a Batch job, with a step for each child.
import { randomUUID } from 'node:crypto';
import {
  type BatchEvent,
  type ExecutionContext,
  jobEventPayload,
  type JobExecution,
  NO_COUNTS,
  stepEventPayload,
  type StepExecution,
  type StepUpdate,
} from '@millrace/batch-store';
import { stepExitStatus } from '@millrace/dsl';
import { schemaTargetOf } from '@millrace/launch';
import type { GraphStep, NewExecution } from '@millrace/store';
import type { Graph } from './graph.js';
import type { Run } from './run.js';

/** A broker refuses a message that is too large. */
const STEPS_IN_JOB_EVENT = 100;

export function stepName({ name }: Graph, label: string): string {
  return `${name}-${label}_0`;
}

/** Under the keys that SCDF's dashboard and scripts look for. */
export function stepContext(step: GraphStep, child: NewExecution): ExecutionContext {
  return {
    'task-execution-id': step.childId,
    'schema-target': schemaTargetOf(child.generation),
    'task-name': child.name,
    'task-arguments': child.eventArguments,
    ...(step.ignoreExitMessage && { IGNORE_EXIT_MESSAGE: true }),
  };
}

export function stepUpdate(step: GraphStep): Required<Pick<StepUpdate, StepField>> {
  const { status, outcome, reason } = step;
  return {
    id: step.stepExecutionId ?? 0,
    status,
    exitCode: outcome ? exitStatusOf(step, outcome) : 'EXECUTING',
    exitMessage: reason ?? '',
    commitCount: Number(status === 'COMPLETED'),
  };
}

type StepField = 'id' | 'status' | 'exitCode' | 'exitMessage' | 'commitCount';

function exitStatusOf({ status }: GraphStep, outcome: NonNullable<GraphStep['outcome']>): string {
  if (status === 'STOPPED') return status;
  return outcome.unknown ? 'UNKNOWN' : stepExitStatus(outcome);
}

export function stepEvents(run: Run, steps: GraphStep[], now: Date): BatchEvent[] {
  const { graph, jobExecutionId } = run;
  const destination = graph.options.destinations['step-execution'];
  if (!destination) return [];
  return steps.map((step) => {
    const row: StepExecution = {
      ...NO_COUNTS,
      ...stepUpdate(step),
      jobExecutionId,
      stepName: stepName(graph, step.label),
      startTime: step.launchedAt,
      endTime: step.outcome && now,
      lastUpdated: now,
      context: step.childId ? { 'task-execution-id': step.childId } : {},
    };
    const payload = { ...stepEventPayload(row), taskExecutionId: run.id };
    return event(destination, graph, jobExecutionId, row.status, payload);
  });
}

export function jobEvents(graph: Graph, job: JobExecution, steps: StepExecution[]): BatchEvent[] {
  const destination = graph.options.destinations['job-execution'];
  if (!destination) return [];
  const payload = {
    ...jobEventPayload(job, steps.slice(-STEPS_IN_JOB_EVENT)),
    taskExecutionId: job.taskExecutionId,
  };
  return [event(destination, graph, job.id, job.status, payload)];
}

function event(
  destination: string,
  { name }: Graph,
  jobExecutionId: number,
  status: string,
  payload: object,
): BatchEvent {
  const body = { ...payload, eventId: randomUUID(), state: status.toLowerCase(), taskName: name };
  return { destination, key: `job-${jobExecutionId}`, body: JSON.stringify(body) };
}
