// Job rows are more than history: they decide whether a job may run, and from where.
import { prepared, type Queryable } from '../queries.js';

const CLOSED = `('COMPLETED', 'ABANDONED', 'UNKNOWN')`;
const JOBS = `SELECT job_execution_id FROM millrace.task_job WHERE task_execution_id = ANY($1::bigint[])`;
const IS_IDENTIFIED = `EXISTS (
  SELECT FROM millrace.job_parameter WHERE job_execution_id = j.job_execution_id AND identifying = 'Y')`;

const hasRunId = (job: string): string => `EXISTS (
  SELECT FROM millrace.job_parameter
  WHERE job_execution_id = ${job}.job_execution_id AND parameter_name = 'run.id')`;

const lock = prepared(`
  SELECT FROM millrace.job_instance WHERE job_instance_id = ANY(ARRAY(
    SELECT job_instance_id FROM millrace.job_execution WHERE job_execution_id = ANY(ARRAY(${JOBS}))))
  ORDER BY job_instance_id FOR UPDATE`);

/** Keeps a restart from joining the instances of these task executions until the transaction ends. */
export async function lockJobInstances(tx: Queryable, taskExecutionIds: number[]): Promise<void> {
  await lock(tx, taskExecutionIds);
}

const needed = prepared<{ id: number }>(`
  SELECT link.task_execution_id AS id FROM millrace.task_job link
  JOIN millrace.job_execution j USING (job_execution_id)
  JOIN millrace.job_instance i USING (job_instance_id),
  LATERAL (
    SELECT job_execution_id, status FROM millrace.job_execution
    WHERE job_instance_id = i.job_instance_id ORDER BY job_execution_id DESC LIMIT 1) latest
  WHERE link.task_execution_id = ANY($1::bigint[]) AND (
    -- Another task execution, which stays, names the same job execution.
    EXISTS (SELECT FROM millrace.task_job
            WHERE job_execution_id = j.job_execution_id AND task_execution_id <> ALL($1))
    OR CASE WHEN latest.job_execution_id <> j.job_execution_id THEN
      -- A restart reads which steps the earlier executions completed.
      latest.status NOT IN ${CLOSED} AND j.status NOT IN ${CLOSED}
        AND latest.job_execution_id NOT IN (${JOBS})
    ELSE
      -- Without its outcome, an earlier failure that stays would look restartable.
      EXISTS (SELECT FROM millrace.job_execution
              WHERE job_instance_id = i.job_instance_id AND job_execution_id NOT IN (${JOBS}))
      -- Whether a job without identifying parameters may run again is the job's own decision.
      OR (j.status IN ${CLOSED} AND NOT ${IS_IDENTIFIED} AND i.generation IN ('native', 'boot4'))
      -- The next run.id is counted from the newest one.
      OR (${hasRunId('j')} AND NOT EXISTS (
        SELECT FROM millrace.job_instance later JOIN millrace.job_execution its USING (job_instance_id)
        WHERE later.job_name = i.job_name AND later.position > i.position
          AND later.generation = i.generation AND ${hasRunId('its')}))
    END)`);

/** Those of the task executions whose job rows are still needed, even if all the others go. */
export async function findWithNeededJobs(
  tx: Queryable,
  taskExecutionIds: number[],
): Promise<Set<number>> {
  return new Set((await needed(tx, taskExecutionIds)).map(({ id }) => id));
}

const retire = prepared(`
  INSERT INTO millrace.retired_job_instance
  SELECT i.generation, job_name, job_key
  FROM millrace.job_execution j JOIN millrace.job_instance i USING (job_instance_id)
  WHERE job_execution_id = ANY(ARRAY(${JOBS})) AND status IN ${CLOSED} AND ${IS_IDENTIFIED}
  ON CONFLICT DO NOTHING`);

/** Remembers the instances that these task executions completed, so that none can be created again. */
export async function retireJobInstances(tx: Queryable, taskExecutionIds: number[]): Promise<void> {
  await retire(tx, taskExecutionIds);
}
