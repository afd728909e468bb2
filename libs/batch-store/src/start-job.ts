import { MillraceError } from '@millrace/contracts';
import { endDeadJobs, getJobExecution } from './job-executions.js';
import { type BatchStatus, isRunning, type JobExecution, type JobParameter } from './model.js';
import { jobKey, PARAMETER_TYPES, RUN_ID } from './parameters.js';
import { asJson, NOW, type Queryable, statement } from './statements.js';

export interface JobStart {
  jobName: string;
  /** To restart an execution, give its own parameters. */
  parameters: JobParameter[];
  taskExecutionId: number;
  /** Makes a new instance by adding the next `run.id`, unless the parameters have one. */
  increment?: boolean;
  /** False refuses every execution of an instance but its first. */
  restartable?: boolean;
  /** Lets a completed instance without identifying parameters run again, as Batch 4 and 5 do. */
  rerunUnidentified?: boolean;
  /** An advisory lock that the caller's session holds. The job counts as dead once it is free. */
  livenessLock?: number;
}

interface EarlierExecution {
  instanceId: number;
  id: number;
  ordinal: number;
  status: BatchStatus;
}

/**
 * Starts the first execution of an instance, or the next one with the job context of the last.
 * A refusal is a `MillraceError`, writes nothing, and leaves the caller's transaction usable.
 */
export async function startJobExecution(db: Queryable, start: JobStart): Promise<JobExecution> {
  const { jobName, taskExecutionId, livenessLock = null } = start;
  if (livenessLock !== null) await endDeadJobs(db, jobName);
  const increment = start.increment && !start.parameters.some(({ name }) => name === RUN_ID);
  // Another turn follows only if another launch has just taken this instance or run id.
  for (let runId = increment ? await nextRunId(db, jobName) : 0; ; runId++) {
    const parameters = increment ? [...start.parameters, runIdOf(runId)] : start.parameters;
    const key = jobKey(parameters);
    const earlier = increment ? [] : await selectEarlier(db, jobName, key);
    refuseUnlessStartable(start, earlier);
    const last = earlier.at(-1);
    const [inserted] = await insert(
      db,
      ...[jobName, key, last?.instanceId, last?.id, (last?.ordinal ?? 0) + 1],
      ...[livenessLock, asJson(parameters), taskExecutionId, increment === true],
    );
    if (inserted) return getJobExecution(db, inserted.id);
  }
}

/** Spring Batch's refusals, given the instance's earlier executions. */
export function refuseUnlessStartable(
  start: Omit<JobStart, 'taskExecutionId'>,
  earlier: Pick<JobExecution, 'id' | 'status'>[],
): void {
  const identified = start.parameters.some(({ identifying }) => identifying);
  for (const { id, status } of earlier) {
    const refusal = (code: string, state: string, remedy: string): MillraceError =>
      new MillraceError(code, {
        kind: 'unprocessable',
        message: `Job "${start.jobName}" with these parameters ${state} (job execution ${id}).`,
        remedy,
      });
    const startAnother =
      'To start a new instance, change an identifying parameter or add one, such as run.id=2.';
    if (isRunning(status)) {
      throw refusal('JOB_EXECUTION_ALREADY_RUNNING', 'is already running', 'Wait, or stop it.');
    }
    if (status === 'ABANDONED') {
      throw refusal('JOB_INSTANCE_ALREADY_COMPLETE', 'was abandoned', startAnother);
    }
    if (status === 'COMPLETED' && (identified || !start.rerunUnidentified)) {
      throw refusal('JOB_INSTANCE_ALREADY_COMPLETE', 'is already complete', startAnother);
    }
    if (status === 'UNKNOWN') throw refusal('JOB_RESTART', 'has an unknown outcome', startAnother);
    if (start.restartable === false) {
      throw refusal('JOB_RESTART', 'has run before and is not restartable', startAnother);
    }
  }
}

export function runIdOf(value: number): JobParameter {
  return { name: RUN_ID, type: PARAMETER_TYPES.long, value: String(value), identifying: true };
}

const selectLastRunId = statement<{ value: number }>(`
  SELECT run.value FROM public.native_batch_job_instance i, LATERAL (
    SELECT parameter_value::bigint AS value FROM public.native_batch_job_execution
    JOIN public.native_batch_job_execution_params USING (job_execution_id)
    WHERE job_instance_id = i.job_instance_id AND parameter_name = '${RUN_ID}'
      AND parameter_value ~ '^[0-9]{1,15}$' LIMIT 1) run
  WHERE i.job_name = $1 AND i.generation = 'native' ORDER BY i.position DESC LIMIT 1`);

async function nextRunId(db: Queryable, jobName: string): Promise<number> {
  const [last] = await selectLastRunId(db, jobName);
  return (last?.value ?? 0) + 1;
}

const selectEarlier = statement<EarlierExecution>(`
  SELECT job_instance_id AS "instanceId", job_execution_id AS id, ordinal, status
  FROM public.native_batch_job_instance i JOIN public.native_batch_job_execution USING (job_instance_id)
  WHERE i.generation = 'native' AND job_name = $1 AND job_key = $2 ORDER BY ordinal`);

// Without an earlier execution the instance is normally new, but a clean-up may have left it empty.
const insert = statement<{ id: number }>(`
  WITH instance AS (
    INSERT INTO public.native_batch_job_instance AS i (job_instance_id, version, job_name, job_key)
    SELECT nextval('public.native_batch_job_seq'), 0, $1, $2 WHERE $3::bigint IS NULL
    ON CONFLICT (generation, job_name, job_key) DO UPDATE SET version = i.version WHERE NOT $9
    RETURNING job_instance_id
  ), execution AS (
    INSERT INTO public.native_batch_job_execution (job_execution_id, version, job_instance_id,
      create_time, start_time, last_updated, zone, status, exit_code, exit_message, ordinal, liveness_lock)
    SELECT nextval('public.native_batch_job_execution_seq'), 1, job_instance_id,
      ${NOW}, ${NOW}, ${NOW}, 'UTC', 'STARTED', 'UNKNOWN', '', $5, $6
    FROM (TABLE instance UNION ALL SELECT $3 WHERE $3 IS NOT NULL) chosen
    ON CONFLICT DO NOTHING RETURNING job_execution_id AS id
  ), parameters AS (
    INSERT INTO public.native_batch_job_execution_params
    SELECT id, name, type, value, CASE WHEN identifying THEN 'Y' ELSE 'N' END
    FROM execution, json_to_recordset($7) AS p(name text, type text, value text, identifying boolean)
  ), context AS (
    INSERT INTO public.native_batch_job_execution_context
    SELECT id, coalesce(short_context, '{}'), serialized_context
    FROM execution LEFT JOIN public.native_batch_job_execution_context ON job_execution_id = $4
  ), link AS (
    INSERT INTO public.task_task_batch SELECT $8, id FROM execution
  )
  TABLE execution`);
