import { errorCode, MillraceError } from '@millrace/contracts';
import { asJson, type Queryable, statement } from './statements.js';

// The trigger that follows an external execution reads these times in the session's own zone.
const insert = statement<{ id: number }>(`
  WITH execution AS (
    INSERT INTO public.task_execution (task_execution_id, task_name, start_time, last_updated)
    VALUES (nextval('public.task_seq'), $1, localtimestamp, localtimestamp)
    RETURNING task_execution_id AS id
  ), arguments AS (
    INSERT INTO public.task_execution_params
    SELECT id, argument FROM execution, json_array_elements_text($2) AS argument
  )
  TABLE execution`);

/** Records a job's process that Millrace did not start, as a Spring task would, and gives its id. */
export async function startOwnTaskExecution(
  db: Queryable,
  name: string,
  args: string[],
): Promise<number> {
  const [execution] = await insert(db, name, asJson(args)).catch((error: unknown) => {
    if (errorCode(error) !== '42P01') throw error;
    throw new MillraceError('NO_JOB_STORE', {
      kind: 'unavailable',
      message: "The database named for this job's record is not Millrace's: it has no task tables.",
      remedy: 'Name the database that "millrace up" uses, which creates them when it first starts.',
    });
  });
  return (execution as { id: number }).id;
}

const update = statement(`
  UPDATE public.task_execution SET end_time = localtimestamp, last_updated = localtimestamp,
    exit_code = "exitCode", exit_message = "exitMessage", error_message = left("errorMessage", 2500)
  FROM json_to_record($2) AS e("exitCode" integer, "exitMessage" text, "errorMessage" text)
  WHERE task_execution_id = $1`);

export async function endOwnTaskExecution(
  db: Queryable,
  id: number,
  ending: { exitCode: number; exitMessage?: string; errorMessage?: string },
): Promise<void> {
  await update(db, id, asJson(ending));
}
