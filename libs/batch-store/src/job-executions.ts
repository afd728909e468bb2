import { errorCode, MillraceError } from '@millrace/contracts';
import type { BatchStatus, JobExecution } from './model.js';
import {
  asJson,
  contextColumns,
  EXECUTION_COLUMNS,
  NOW,
  type Queryable,
  RUNNING,
  statement,
} from './statements.js';

const select = (condition: string): string => `
  SELECT e.job_execution_id AS id, e.version, e.job_instance_id AS "instanceId",
         i.job_name AS "jobName", e.generation, e.create_time AT TIME ZONE e.zone AS "createTime",
         ${EXECUTION_COLUMNS},
         (SELECT max(task_execution_id) FROM public.task_task_batch
          WHERE job_execution_id = e.job_execution_id) AS "taskExecutionId",
         (SELECT coalesce(json_agg(json_build_object('name', parameter_name, 'type', parameter_type,
                   'value', parameter_value, 'identifying', identifying = 'Y')), '[]')
          FROM public.native_batch_job_execution_params
          WHERE job_execution_id = e.job_execution_id AND e.generation <> 'boot2') AS parameters
  FROM public.native_batch_job_execution e
  JOIN public.native_batch_job_instance i USING (job_instance_id)
  LEFT JOIN public.native_batch_job_execution_context c USING (job_execution_id)
  WHERE ${condition} ORDER BY e.job_execution_id`;

const selectById = statement<JobExecution>(select('e.job_execution_id = $1'));

export async function getJobExecution(db: Queryable, id: number): Promise<JobExecution> {
  const [job] = await selectById(db, id);
  if (job) return job;
  throw new MillraceError('NO_SUCH_JOB_EXECUTION', {
    kind: 'not-found',
    message: `There is no job execution with id ${id}.`,
  });
}

const selectByTask = statement<JobExecution>(
  select(`e.job_execution_id = ANY(ARRAY(
    SELECT job_execution_id FROM public.task_task_batch WHERE task_execution_id = ANY($1::bigint[])))`),
);

/** The jobs that these task executions ran, in all their attempts, oldest first. */
export function findJobExecutionsOfTasks(
  db: Queryable,
  taskExecutionIds: number[],
): Promise<JobExecution[]> {
  return selectByTask(db, taskExecutionIds);
}

const selectHalfDone = statement<JobExecution>(
  select(`e.job_execution_id = (
    SELECT max(job_execution_id) FROM public.native_batch_job_execution j
    JOIN public.native_batch_job_instance i USING (job_instance_id)
    WHERE i.job_name = $1 AND i.generation = 'native'
      AND NOT EXISTS (SELECT FROM public.native_batch_job_execution
                      WHERE job_instance_id = j.job_instance_id AND status IN ('COMPLETED', 'ABANDONED'))
      AND EXISTS (SELECT FROM public.native_batch_step_execution s
                  WHERE s.job_execution_id = j.job_execution_id
                    -- A job that was killed may have committed more than it had time to record.
                    AND (commit_count > 0 OR j.liveness_lock IS NOT NULL))
      AND $2::jsonb = (
        SELECT coalesce(jsonb_object_agg(parameter_name, parameter_value), '{}') - $3::text[]
        FROM public.native_batch_job_execution_params
        WHERE job_execution_id = j.job_execution_id AND identifying = 'Y'))`),
);

/**
 * The newest execution that may have committed work in an instance that is still unfinished, and
 * whose identifying parameters are the given ones, apart from those named in `ignoring`.
 */
export async function findHalfDoneJob(
  db: Queryable,
  { jobName, parameters }: Pick<JobExecution, 'jobName' | 'parameters'>,
  ignoring: string[],
): Promise<JobExecution | undefined> {
  const identity = parameters
    .filter(({ name, identifying }) => identifying && !ignoring.includes(name))
    .map(({ name, value }) => [name, value]);
  const [job] = await selectHalfDone(db, jobName, asJson(Object.fromEntries(identity)), ignoring);
  return job;
}

export type JobUpdate = Pick<JobExecution, 'id'> &
  Partial<Pick<JobExecution, 'exitCode' | 'exitMessage' | 'context'>> & {
    /** Ends the job. */
    status?: 'COMPLETED' | 'FAILED' | 'STOPPED';
  };

const update = statement(`
  WITH given AS (
    SELECT * FROM json_to_recordset($1)
      AS g(id bigint, status text, "exitCode" text, "exitMessage" text, context text)
  ), contexts AS (
    UPDATE public.native_batch_job_execution_context
    SET (short_context, serialized_context) = (${contextColumns('g.context')})
    FROM given g WHERE job_execution_id = ANY(ARRAY(SELECT id FROM given)) AND job_execution_id = g.id AND g.context IS NOT NULL
  )
  UPDATE public.native_batch_job_execution e SET
    version = version + 1, last_updated = ${NOW}, status = coalesce(g.status, e.status),
    exit_code = coalesce(g."exitCode", g.status, exit_code),
    exit_message = coalesce(left(g."exitMessage", 2500), exit_message),
    end_time = CASE WHEN g.status IS NULL THEN end_time ELSE ${NOW} END,
    liveness_lock = CASE WHEN g.status IS NULL THEN liveness_lock END
  FROM given g WHERE job_execution_id = ANY(ARRAY(SELECT id FROM given)) AND job_execution_id = g.id AND e.status <> 'ABANDONED'`);

/** Changes native jobs in one statement. What an update leaves out stays as it is. */
export async function updateJobExecutions(db: Queryable, updates: JobUpdate[]): Promise<void> {
  await update(
    db,
    asJson(updates.map((job) => ({ ...job, context: JSON.stringify(job.context) }))),
  );
}

// A jar looks at its status only when the version has changed.
const stop = statement(`
  UPDATE public.native_batch_job_execution
  SET status = 'STOPPING', version = version + 1, last_updated = now() AT TIME ZONE zone
  WHERE job_execution_id = $1 AND status IN ('STARTING', 'STARTED') RETURNING 1`);

/** Asks a job of any generation to stop at its next chunk boundary. */
export async function stopJobExecution(db: Queryable, id: number): Promise<JobExecution> {
  await endDeadJobs(db);
  const changed = await stop(db, id);
  const job = await getJobExecution(db, id);
  if (changed.length > 0 || job.status === 'STOPPING') return job;
  throw new MillraceError('JOB_EXECUTION_NOT_RUNNING', {
    kind: 'unprocessable',
    message: `Job execution ${id} is ${job.status}, so there is nothing to stop.`,
  });
}

const abandon = statement(`
  WITH abandoned AS (
    UPDATE public.native_batch_job_execution
    SET status = 'ABANDONED', version = version + 1, last_updated = now() AT TIME ZONE zone,
        end_time = coalesce(end_time, now() AT TIME ZONE zone)
    WHERE job_execution_id = $1 AND status IN ('STOPPING', 'STOPPED', 'FAILED', 'UNKNOWN', 'ABANDONED')
    RETURNING job_execution_id
  ), steps AS (
    UPDATE public.native_batch_step_execution
    SET status = 'ABANDONED', exit_code = 'STOPPED', end_time = now() AT TIME ZONE zone
    WHERE job_execution_id IN (TABLE abandoned) AND status IN ${RUNNING}
  )
  TABLE abandoned`);

/** Gives up a job of any generation: its instance can never be restarted. */
export async function abandonJobExecution(db: Queryable, id: number): Promise<JobExecution> {
  await endDeadJobs(db);
  const changed = await abandon(db, id);
  const job = await getJobExecution(db, id);
  if (changed.length > 0) return job;
  throw new MillraceError('JOB_EXECUTION_NOT_ABANDONABLE', {
    kind: 'unprocessable',
    message: `Job execution ${id} is ${job.status}, so it cannot be abandoned.`,
    remedy: 'Only a job that has failed, or has been asked to stop, can be abandoned.',
  });
}

const endDead = statement('SELECT public.native_batch_end_dead_jobs($1)');

/**
 * Fails the native jobs whose process died with no launcher to see it. With a job's name, that
 * job's executions are judged by their liveness lock even if a launcher is watching them.
 */
export async function endDeadJobs(db: Queryable, jobName: string | null = null): Promise<void> {
  await endDead(db, jobName);
}

const confirm = statement<{ status: BatchStatus }>(
  'SELECT public.native_batch_confirm_alive($1) AS status',
);

/**
 * A running native job's status. If the job was only taken for dead, it is running again after this
 * call. If it was abandoned, removed or restarted meanwhile, the call and its transaction fail.
 */
export function confirmJobAlive(db: Queryable, id: number): Promise<BatchStatus> {
  const fate = `Job execution ${id} was abandoned, removed or restarted elsewhere`;
  return statusUnless(fate, confirm(db, id));
}

const confirmPartition = statement<{ status: BatchStatus }>(
  'SELECT public.native_batch_confirm_partition($1) AS status',
);

/** Fails, along with its transaction, once a worker's step execution has been ended for it. */
export function confirmPartitionAlive(db: Queryable, id: number): Promise<BatchStatus> {
  const fate = `Step execution ${id} was given up, by its manager or with it`;
  return statusUnless(fate, confirmPartition(db, id));
}

async function statusUnless(
  fate: string,
  confirming: Promise<{ status: BatchStatus }[]>,
): Promise<BatchStatus> {
  try {
    const [row] = await confirming;
    return (row as { status: BatchStatus }).status;
  } catch (error) {
    if (errorCode(error) !== 'MR001') throw error;
    throw new MillraceError('JOB_EXECUTION_SUPERSEDED', {
      kind: 'conflict',
      message: `${fate}, so this process gives up.`,
    });
  }
}

const hold = statement(`
  SELECT FROM public.native_batch_job_execution
  WHERE job_execution_id = $1 AND status IN ${RUNNING} FOR SHARE`);

/** Whether a job is running. If so, it cannot end before the caller's transaction does. */
export async function holdRunningJob(db: Queryable, id: number): Promise<boolean> {
  return (await hold(db, id)).length > 0;
}

const remove = statement(`
  WITH links AS (
    DELETE FROM public.task_task_batch WHERE task_execution_id = ANY($1::bigint[])
    RETURNING job_execution_id
  ), removed AS (
    DELETE FROM public.native_batch_job_execution WHERE job_execution_id = ANY(ARRAY(TABLE links))
    RETURNING job_instance_id
  )
  DELETE FROM public.native_batch_job_instance i
  WHERE job_instance_id = ANY(ARRAY(TABLE removed)) AND NOT EXISTS (
    SELECT FROM public.native_batch_job_execution
    WHERE job_instance_id = i.job_instance_id AND job_execution_id NOT IN (TABLE links))`);

/**
 * Removes the jobs that these task executions ran, with their steps, and each instance that is left
 * without executions. Call it before removing the task executions, which take the links with them.
 */
export async function removeJobsOfTasks(db: Queryable, taskExecutionIds: number[]): Promise<void> {
  await remove(db, taskExecutionIds);
}
