import {
  type ExecutionContext,
  isRunning,
  type JobExecution,
  type JobParameter,
  type JobRecord,
  PARAMETER_TYPES,
  skipCount,
  type StepExecution,
} from '@millrace/batch-store';
import {
  type BatchDetail,
  type JobExecutionResource,
  type JobParameterDetail,
  type JobSummary,
  maskValue,
  type SchemaTarget,
  type StepDetail,
  type StepPace,
  type ThinJobExecutionResource,
} from '@millrace/contracts';
import type { Hal } from '../http/links.js';

const LONGEST_PARAMETER_LINE = 160;

export function schemaTargetOfJob({ taskGeneration, generation }: JobRecord): SchemaTarget {
  return (taskGeneration ?? generation) === 'boot2' ? 'boot2' : 'boot3';
}

export function jobResource(
  job: JobRecord,
  steps: StepExecution[],
  hal: Hal,
  shownContext: ExecutionContext = {},
): JobExecutionResource {
  return {
    ...summary(job, hal),
    jobExecution: {
      ...detail(job, job, shownContext),
      version: job.version,
      jobInstance: { id: job.instanceId, jobName: job.jobName, version: 0 },
      stepExecutions: steps.map((step) => stepDetail(job, step)),
      createTime: time(job.createTime) ?? '',
      jobConfigurationName: null,
      allFailureExceptions: [],
    },
  };
}

export function thinJobResource(job: JobRecord, hal: Hal): ThinJobExecutionResource {
  const { instanceId, status, startTime } = job;
  return {
    ...summary(job, hal),
    instanceId,
    status,
    startDateTime: time(startTime),
    durationMs: durationOf(job),
  };
}

export function stepDetail(
  job: JobExecution,
  step: StepExecution,
  shownContext: ExecutionContext = {},
): StepDetail {
  const { exitCode, exitMessage, context, ...namesAndCounts } = step;
  const { id, stepName, status, readCount, writeCount } = step;
  return {
    ...namesAndCounts,
    ...detail(job, step, shownContext),
    skipCount: skipCount(step),
    terminateOnly: false,
    summary: `StepExecution: id=${id}, name=${stepName}, status=${status}, exitStatus=${exitCode}, readCount=${readCount}, writeCount=${writeCount}`,
  };
}

export function stepPace(step: StepExecution): StepPace {
  const duration = durationOf(step);
  return {
    duration,
    readRate: duration && Math.round((step.readCount * 100_000) / duration) / 100,
  };
}

function summary(job: JobRecord, hal: Hal): JobSummary {
  const { id, status } = job;
  const started = job.startTime?.toISOString() ?? '';
  const pairs = job.parameters.map(flatParameter);
  const written = pairs.map((pair) => pair.join('='));
  const fitsOneLine =
    written.join().length <= LONGEST_PARAMETER_LINE && !written.some((pair) => pair.includes(','));
  const restartable = status === 'FAILED' || status === 'STOPPED';
  const stoppable = status === 'STARTING' || status === 'STARTED';
  const self = `/jobs/executions/${id}?schemaTarget=${schemaTargetOfJob(job)}`;
  return {
    executionId: id,
    jobId: job.instanceId,
    taskExecutionId: job.taskExecutionId,
    name: job.jobName,
    stepExecutionCount: job.stepCount,
    startDate: started.slice(0, 10),
    startTime: started.slice(11, 19),
    duration: started && clockTime(durationOf(job)),
    jobParameters: Object.fromEntries(pairs),
    jobParametersString: written.join(fitsOneLine ? ',' : '\n'),
    restartable,
    abandonable: restartable || status === 'STOPPING' || status === 'UNKNOWN',
    stoppable,
    defined: job.defined,
    timeZone: 'UTC',
    schemaTarget: schemaTargetOfJob(job),
    _links: hal.links({
      self,
      ...(stoppable && { stop: `${self}&stop=true` }),
      ...(restartable && { restart: `${self}&restart=true` }),
    }),
  };
}

function detail(
  job: JobExecution,
  {
    id,
    status,
    exitCode,
    exitMessage,
    startTime,
    endTime,
    lastUpdated,
  }: JobExecution | StepExecution,
  context: ExecutionContext,
): BatchDetail {
  const values = Object.entries(context).map(([key, value]) => ({
    [key]: typeof value === 'string' ? maskValue(key, value) : value,
  }));
  const parameters = job.parameters.map((each) => [each.name, parameterDetail(each)] as const);
  return {
    id,
    version: 0,
    status,
    startTime: time(startTime),
    endTime: time(endTime),
    lastUpdated: time(lastUpdated),
    exitStatus: { exitCode, exitDescription: exitMessage },
    executionContext: { dirty: false, empty: values.length === 0, values },
    failureExceptions: [],
    jobParameters: { parameters: Object.fromEntries(parameters) },
  };
}

/** SCDF's client knows four types, and fails on a value that does not fit its type. */
function parameterDetail({
  name,
  type,
  value: stored,
  identifying,
}: JobParameter): JobParameterDetail {
  const value = maskValue(name, stored);
  const number = value === '' ? NaN : Number(value);
  if (type === PARAMETER_TYPES.long) {
    if (Number.isSafeInteger(number)) return { identifying, value: number, type: 'LONG' };
  } else if (/^java\.lang\.(Double|Float|Integer|Short)$/.test(type)) {
    if (Number.isFinite(number)) return { identifying, value: number, type: 'DOUBLE' };
  } else if (type === PARAMETER_TYPES.date || type === 'java.time.Instant') {
    if (Date.parse(value)) return { identifying, value: time(new Date(value)) ?? '', type: 'DATE' };
  }
  return { identifying, value, type: 'STRING' };
}

function flatParameter(parameter: JobParameter): [string, string] {
  const { type, value, identifying } = parameterDetail(parameter);
  const key = `${identifying ? '' : '-'}${parameter.name}${type === 'STRING' ? '' : `(${type.toLowerCase()})`}`;
  return [key, type === 'DATE' ? String(value).slice(0, 10).replaceAll('-', '/') : String(value)];
}

function durationOf({
  status,
  startTime,
  endTime,
  lastUpdated,
}: JobExecution | StepExecution): number {
  const end = endTime ?? (isRunning(status) ? new Date() : lastUpdated);
  return startTime && end ? Math.max(0, end.getTime() - startTime.getTime()) : 0;
}

/** The hours do not wrap at 24. */
function clockTime(ms: number): string {
  const hours = String(Math.floor(ms / 3_600_000)).padStart(2, '0');
  return hours + new Date(ms).toISOString().slice(13, 19);
}

function time(at: Date | null): string | null {
  return at && at.toISOString().replace('Z', '+00:00');
}
