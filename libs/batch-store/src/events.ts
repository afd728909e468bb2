import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import { type JobExecution, type JobParameter, skipCount, type StepExecution } from './model.js';
import { PARAMETER_TYPES } from './parameters.js';
import { asJson, type Queryable, statement } from './statements.js';

const ON_BY_DEFAULT = {
  'job-execution': true,
  'step-execution': true,
  chunk: true,
  'item-read': false,
  'item-process': false,
  'item-write': false,
  skip: false,
};

export type BatchEventKind = keyof typeof ON_BY_DEFAULT;

/** Where each kind of event goes. A kind that is switched off is absent. */
export type BatchDestinations = Partial<Record<BatchEventKind, string>>;

/** Reads Spring Cloud Task's switches and Spring Cloud Stream's bindings from a task's properties. */
export function batchDestinations(
  properties: Readonly<Record<string, string | undefined>>,
): BatchDestinations {
  const isOn = (name: string, byDefault: boolean): boolean => {
    const value = properties[`spring.cloud.task.batch.events.${name}`];
    return value === undefined ? byDefault : value.toLowerCase() === 'true';
  };
  if (!isOn('enabled', true)) return {};
  return Object.fromEntries(
    Object.entries(ON_BY_DEFAULT)
      .filter(([kind, byDefault]) => isOn(`${kind}.enabled`, byDefault))
      .map(([kind]) => [
        kind,
        properties[`spring.cloud.stream.bindings.${kind}-events.destination`] ?? `${kind}-events`,
      ]),
  );
}

export interface BatchEvent {
  destination: string;
  /** Events with one key are published in order. */
  key: string;
  body: string;
  headers?: Record<string, string>;
}

const publish = statement('SELECT public.native_batch_publish($1)');

/** Queues events for the broker. They leave only if the caller's transaction commits. */
export async function publishBatchEvents(db: Queryable, events: BatchEvent[]): Promise<void> {
  if (events.length > 0) await publish(db, asJson(events));
}

/** Fails if a renamed destination would be refused, so that a job learns it before it starts. */
export async function requirePublishable(
  db: Queryable,
  destinations: BatchDestinations,
): Promise<void> {
  // A message without a body is checked and not sent.
  const probes = Object.values(destinations).map((destination) => ({ destination }));
  try {
    await publish(db, asJson(probes));
  } catch (cause) {
    if (errorCode(cause) !== '42501') throw cause;
    throw new MillraceError('EVENT_DESTINATION_REFUSED', {
      kind: 'forbidden',
      message: describeError(cause),
      remedy: 'Check the spring.cloud.stream.bindings.<name>.destination properties.',
    });
  }
}

const announce = statement(`
  INSERT INTO public.native_batch_job_announcement VALUES ($1, $2, $3, $4) ON CONFLICT DO NOTHING`);

/** Has the store send the closing events of a job and its steps, should it have to end them. */
export async function arrangeClosingEvents(
  db: Queryable,
  job: JobExecution,
  { 'job-execution': ofJob, 'step-execution': ofSteps }: BatchDestinations,
): Promise<void> {
  if (ofJob ?? ofSteps)
    await announce(db, job.id, ofJob, ofSteps, asJson(jobEventPayload(job, [])));
}

/** A broker refuses a message that is too large, as one with every partition of a job could be. */
const MOST_STEPS_IN_AN_EVENT = 100;

/** The body of a message on `job-execution-events`. */
export function jobEventPayload(job: JobExecution, steps: StepExecution[]): object {
  const stepExecutions = steps.slice(0, MOST_STEPS_IN_AN_EVENT).map(stepEventPayload);
  return {
    ...commonPayload(job),
    version: job.version,
    jobId: job.instanceId,
    jobInstance: {
      id: job.instanceId,
      version: 0,
      instanceId: job.instanceId,
      jobName: job.jobName,
    },
    jobParameters: {
      parameters: Object.fromEntries(job.parameters.map((p) => [p.name, parameterPayload(p)])),
      empty: job.parameters.length === 0,
    },
    stepExecutions,
    createTime: job.createTime,
    allFailureExceptions: failures(job),
  };
}

/** The body of a message on `step-execution-events`. */
export function stepEventPayload(step: StepExecution): object {
  const { id, stepName, status, exitCode, exitMessage, context, ...timesAndCounts } = step;
  return {
    ...timesAndCounts,
    ...commonPayload(step),
    version: null,
    stepName,
    skipCount: skipCount(step),
    terminateOnly: status === 'STOPPED',
    summary:
      `StepExecution: id=${id}, name=${stepName}, status=${status}, exitStatus=${exitCode}, ` +
      `readCount=${step.readCount}, filterCount=${step.filterCount}, writeCount=${step.writeCount}`,
  };
}

function commonPayload(execution: JobExecution | StepExecution): object {
  const { id, status, exitCode, exitMessage, startTime, endTime, lastUpdated } = execution;
  return {
    ...{ id, status, startTime, endTime, lastUpdated },
    exitStatus: { exitCode, exitDescription: exitMessage },
    executionContext: { dirty: false, empty: Object.keys(execution.context).length === 0 },
    failureExceptions: failures(execution),
  };
}

function failures({ status, exitMessage: message }: JobExecution | StepExecution): object[] {
  if (status !== 'FAILED') return [];
  return [{ message, localizedMessage: message, cause: null, stackTrace: [], suppressed: [] }];
}

function parameterPayload({ type, value, identifying }: JobParameter): object {
  if (type === PARAMETER_TYPES.long) return { identifying, value: Number(value), type: 'LONG' };
  if (type === PARAMETER_TYPES.double) return { identifying, value: Number(value), type: 'DOUBLE' };
  return { identifying, value, type: type === PARAMETER_TYPES.date ? 'DATE' : 'STRING' };
}
