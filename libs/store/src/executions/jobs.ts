import { prepared } from '../queries.js';

/**
 * The jobs of an execution whose last run did not succeed. A job that an earlier execution claims
 * is not counted: a jar that keeps its Batch tables elsewhere links ids that mean nothing here.
 */
export const findUnsuccessfulJobs = prepared<{ id: number; name: string; status: string }>(`
  SELECT * FROM (
    SELECT DISTINCT ON (job_name) job_execution_id AS id, job_name AS name, status
    FROM millrace.task_job t
    JOIN millrace.job_execution j USING (job_execution_id)
    JOIN millrace.job_instance USING (job_instance_id)
    WHERE task_execution_id = $1 AND NOT EXISTS (
      SELECT FROM millrace.task_job WHERE job_execution_id = t.job_execution_id AND task_execution_id < $1)
    ORDER BY job_name, j.position DESC) last
  WHERE status <> 'COMPLETED'`);
