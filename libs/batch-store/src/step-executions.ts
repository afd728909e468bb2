import { NO_COUNTS, type StepExecution } from './model.js';
import {
  asJson,
  contextColumns,
  EXECUTION_COLUMNS,
  NOW,
  type Queryable,
  RUNNING,
  statement,
} from './statements.js';

const counters = Object.keys(NO_COUNTS).map((field) => ({
  field: `"${field}"`,
  column: field.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`),
}));

const STEP_COLUMNS = `
  e.step_execution_id AS id, e.job_execution_id AS "jobExecutionId", e.step_name AS "stepName",
  ${counters.map(({ field, column }) => `e.${column} AS ${field}`).join()}, ${EXECUTION_COLUMNS}`;

export type NewStep = Pick<StepExecution, 'jobExecutionId' | 'stepName'> &
  Partial<Pick<StepExecution, 'context'>> & {
    /** STARTED unless given. A step that waits for a worker is STARTING. */
    status?: 'STARTING' | 'STARTED';
  };

const insert = statement<StepExecution>(`
  WITH given AS MATERIALIZED (
    SELECT nextval('public.native_batch_step_execution_seq') AS id, * FROM json_to_recordset($1)
      AS g("jobExecutionId" bigint, "stepName" text, status text, context text)
  ), e AS (
    INSERT INTO public.native_batch_step_execution (step_execution_id, version, step_name,
      job_execution_id, create_time, start_time, last_updated, zone, status, exit_code, exit_message)
    SELECT id, 0, "stepName", "jobExecutionId", ${NOW}, CASE status WHEN 'STARTED' THEN ${NOW} END,
      ${NOW}, 'UTC', status, 'EXECUTING', ''
    FROM given RETURNING *
  ), c AS (
    INSERT INTO public.native_batch_step_execution_context
    SELECT id, ${contextColumns('context')} FROM given RETURNING *
  )
  SELECT ${STEP_COLUMNS} FROM e JOIN c USING (step_execution_id) ORDER BY id`);

/** Adds steps to native jobs in one statement, and returns them in the order given. */
export function startStepExecutions(db: Queryable, steps: NewStep[]): Promise<StepExecution[]> {
  const rows = steps.map(({ status = 'STARTED', context = {}, ...step }) => ({
    ...step,
    status,
    context: JSON.stringify(context),
  }));
  return insert(db, asJson(rows));
}

export type StepUpdate = Pick<StepExecution, 'id'> &
  Partial<Omit<StepExecution, 'jobExecutionId' | 'stepName' | `${string}Time` | 'lastUpdated'>>;

const update = statement(`
  WITH given AS (
    SELECT * FROM json_to_recordset($1) AS g(id bigint, status text, "exitCode" text,
      "exitMessage" text, context text, ${counters.map(({ field }) => `${field} bigint`).join()})
  ), contexts AS (
    UPDATE public.native_batch_step_execution_context
    SET (short_context, serialized_context) = (${contextColumns('g.context')})
    FROM given g WHERE step_execution_id = ANY(ARRAY(SELECT id FROM given)) AND step_execution_id = g.id AND g.context IS NOT NULL
  )
  UPDATE public.native_batch_step_execution e SET
    version = version + 1, last_updated = ${NOW}, status = coalesce(g.status, e.status),
    exit_code = coalesce(g."exitCode", exit_code),
    exit_message = coalesce(left(g."exitMessage", 2500), exit_message),
    start_time = coalesce(start_time, CASE g.status WHEN 'STARTED' THEN ${NOW} END),
    end_time = CASE WHEN coalesce(g.status, e.status) IN ${RUNNING} THEN NULL
                    ELSE coalesce(end_time, ${NOW}) END,
    ${counters.map(({ field, column }) => `${column} = coalesce(g.${field}, ${column})`).join()}
  FROM given g WHERE step_execution_id = ANY(ARRAY(SELECT id FROM given)) AND step_execution_id = g.id`);

/**
 * Changes native steps in one statement; each may appear once. What an update leaves out stays as it
 * is, and the times follow from the status.
 */
export async function updateStepExecutions(db: Queryable, updates: StepUpdate[]): Promise<void> {
  const rows = updates.map((step) => ({ ...step, context: JSON.stringify(step.context) }));
  await update(db, asJson(rows));
}

const end = statement<{ id: number }>(`
  UPDATE public.native_batch_step_execution SET version = version + 1, status = $3::text,
    exit_code = $3, exit_message = left($4, 2500), end_time = ${NOW}, last_updated = ${NOW}
  WHERE job_execution_id = $1 AND step_name = $2 AND status IN ${RUNNING}
  RETURNING step_execution_id AS id`);

/** Ends a native step for a worker that cannot, and returns its id, unless it has ended already. */
export async function endRunningStep(
  db: Queryable,
  step: Pick<StepExecution, 'jobExecutionId' | 'stepName' | 'status' | 'exitMessage'>,
): Promise<number | undefined> {
  return (await end(db, step.jobExecutionId, step.stepName, step.status, step.exitMessage))[0]?.id;
}

const select = (jobIds: string, condition: string): string => `
  SELECT ${STEP_COLUMNS} FROM public.native_batch_step_execution e
  LEFT JOIN public.native_batch_step_execution_context c USING (step_execution_id)
  WHERE e.job_execution_id = ANY(${jobIds}) AND ${condition} ORDER BY id`;

const selectByJob = statement<StepExecution>(
  select('$1::bigint[]', '($2::bigint IS NULL OR e.step_execution_id = $2)'),
);

/** The steps of these job executions, oldest first. */
export function findStepExecutions(
  db: Queryable,
  jobExecutionIds: number[],
  onlyId?: number,
): Promise<StepExecution[]> {
  return selectByJob(db, jobExecutionIds, onlyId);
}

const selectByInstance = statement<StepExecution>(
  select(
    `ARRAY(SELECT job_execution_id FROM public.native_batch_job_execution
                WHERE job_instance_id = $1)`,
    '($2::text IS NULL OR step_name = $2)',
  ),
);

/** The steps of all executions of an instance, oldest first: what a restart decides by. */
export function findStepExecutionsOfInstance(
  db: Queryable,
  instanceId: number,
  stepName?: string,
): Promise<StepExecution[]> {
  return selectByInstance(db, instanceId, stepName);
}
