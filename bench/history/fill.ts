import { Database, FIRINGS_KEPT, foldTallies } from '@millrace/store';
import { query, type TestServer } from '@millrace/testing';
import { fillHistory, NAMES, privateDatabaseOf } from '../../e2e/dashboard-fixtures/history.js';

export const DAYS = 90;

/** Two of the tasks, a third of all executions, run a job of two steps. One has a schedule. */
const JOB_TASKS = NAMES.slice(0, 2);
export const [BUSY_TASK = ''] = JOB_TASKS;

const JOBS = `
  CREATE TEMPORARY TABLE run AS
    SELECT id, 4 * row_number() OVER (ORDER BY id) - 2 AS job, name, upper(state) AS status,
      started_at::timestamp AS began, ended_at::timestamp AS ended
    FROM millrace.execution WHERE name IN ('${JOB_TASKS.join("', '")}') ORDER BY id;
  INSERT INTO public.batch_job_instance (job_instance_id, version, job_name, job_key)
    SELECT job, 0, name, md5(id::text) FROM run;
  INSERT INTO public.batch_job_execution (job_execution_id, version, job_instance_id, create_time,
      start_time, end_time, status, exit_code, exit_message, last_updated)
    SELECT job, 2, job, began, began, ended, status, status, '', ended FROM run;
  INSERT INTO public.batch_job_execution_params (job_execution_id, type_cd, key_name, string_val, long_val, identifying)
    SELECT job, 'LONG', 'run.id', '', id, 'Y' FROM run;
  INSERT INTO public.batch_step_execution (step_execution_id, version, step_name, job_execution_id,
      start_time, end_time, status, commit_count, read_count, write_count, exit_code, exit_message, last_updated)
    SELECT 2 * job - 2 + 4 * step, 3, (ARRAY['extract', 'load'])[step + 1], job, began, ended, status,
      1 + id % 9, id % 9000, id % 9000, status, '', ended
    FROM run, generate_series(0, 1) step ORDER BY 1;
  INSERT INTO public.task_task_batch SELECT id, job FROM run;
  INSERT INTO millrace.firing (schedule_id, number, logical_time, created_at, cause, state, open, execution_id)
    SELECT s.id, row_number() OVER (ORDER BY run.id), began, began, 'schedule', 'launched', false, run.id
    FROM run JOIN millrace.schedule s ON s.task_name = run.name ORDER BY run.id DESC LIMIT ${FIRINGS_KEPT};
  UPDATE millrace.schedule s SET firing_count = (SELECT coalesce(max(number), 0) FROM millrace.firing WHERE schedule_id = s.id)`;

/** Gives a new server a history of executions, with their jobs, steps, firings and audit records. */
export async function fillStore(server: TestServer, executions: number): Promise<void> {
  for (const name of NAMES) await server.client.tasks.create({ name, definition: 'nothing' });
  await server.client.schedules.create({
    scheduleName: BUSY_TASK,
    taskDefinitionName: BUSY_TASK,
    expression: '* * * * *',
    paused: true,
  });
  await server.run({ name: 'nothing' });
  await fillHistory(server, executions - 1, DAYS);
  const database = await Database.open(privateDatabaseOf(server));
  try {
    await query(database.url, JOBS);
    // What a server that had made this history would have done on the way.
    await foldTallies(database);
    for (const statement of ['VACUUM ANALYZE', 'CHECKPOINT']) await query(database.url, statement);
  } finally {
    await database.close();
  }
}
