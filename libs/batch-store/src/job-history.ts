// What the server shows of the jobs of every generation. A task's own role cannot run these.
import type { Statistic } from '@millrace/contracts';
import { readContext } from './contexts/read-context.js';
import type { ExecutionContext, JobExecution, StepCounts } from './model.js';
import { PARAMETER_TYPES } from './parameters.js';
import { EXECUTION_COLUMNS, type Queryable, statement } from './statements.js';

/** A job execution with all that is shown of it. A Boot 2 jar's parameters are in the newer form. */
export interface JobRecord extends JobExecution {
  stepCount: number;
  /** The generation of its task execution. */
  taskGeneration: string | null;
  /** Whether that task still has a definition. */
  defined: boolean;
}

const PARAMETER = `json_build_object('name', parameter_name, 'identifying', identifying = 'Y',
  'type', CASE parameter_type WHEN 'STRING' THEN '${PARAMETER_TYPES.string}'
    WHEN 'LONG' THEN '${PARAMETER_TYPES.long}' WHEN 'DOUBLE' THEN '${PARAMETER_TYPES.double}'
    WHEN 'DATE' THEN '${PARAMETER_TYPES.date}' ELSE parameter_type END,
  'value', coalesce(CASE parameter_type WHEN 'LONG' THEN long_val::text WHEN 'DOUBLE' THEN double_val::text
    WHEN 'DATE' THEN to_char(date_val, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') ELSE parameter_value END, ''))`;

const records = statement<JobRecord>(`
  SELECT e.job_execution_id AS id, e.version, e.job_instance_id AS "instanceId",
    i.job_name AS "jobName", e.generation, e.create_time AT TIME ZONE e.zone AS "createTime",
    ${EXECUTION_COLUMNS}, t.id AS "taskExecutionId", t.generation AS "taskGeneration",
    EXISTS (SELECT FROM millrace.task_definition WHERE name = t.name) AS defined,
    (SELECT count(*) FROM millrace.step_execution WHERE job_execution_id = e.job_execution_id) AS "stepCount",
    (SELECT coalesce(json_agg(${PARAMETER} ORDER BY position), '[]')
     FROM millrace.job_parameter WHERE job_execution_id = e.job_execution_id) AS parameters
  FROM millrace.job_execution e
  JOIN millrace.job_instance i USING (job_instance_id)
  LEFT JOIN millrace.job_execution_context c USING (job_execution_id)
  LEFT JOIN millrace.execution t ON t.id = (
    SELECT max(task_execution_id) FROM millrace.task_job WHERE job_execution_id = e.job_execution_id)
  WHERE e.job_execution_id = ANY($1::bigint[]) ORDER BY e.position DESC`);

/** The newest come first. */
export function readJobRecords(db: Queryable, ids: number[]): Promise<JobRecord[]> {
  return records(db, ids);
}

const ofInstances = statement<{ id: number }>(`
  SELECT job_execution_id AS id FROM millrace.job_execution WHERE job_instance_id = ANY($1::bigint[])`);

/** The executions of these instances, the newest first. */
export async function findInstanceExecutions(
  db: Queryable,
  ...instanceIds: number[]
): Promise<JobRecord[]> {
  const found = await ofInstances(db, instanceIds);
  return records(
    db,
    found.map(({ id }) => id),
  );
}

const resumable = statement<{ id: number }>(`
  SELECT job_execution_id AS id FROM millrace.job_execution j
  WHERE job_execution_id = (SELECT max(job_execution_id) FROM millrace.task_job WHERE task_execution_id = $1)
    AND generation = 'native' AND (
      SELECT status IN ('FAILED', 'STOPPED') FROM millrace.job_execution
      WHERE job_instance_id = j.job_instance_id ORDER BY ordinal DESC LIMIT 1)`);

/** The last native job of a task execution, if its instance is still waiting for a restart. */
export async function findResumableJob(
  db: Queryable,
  taskExecutionId: number,
): Promise<number | undefined> {
  return (await resumable(db, taskExecutionId))[0]?.id;
}

const contextSql = (of: string): string => `
  SELECT coalesce(serialized_context, short_context) AS text
  FROM millrace.${of}_execution_context WHERE ${of}_execution_id = $1`;

const storedContext = {
  job: statement<{ text: string }>(contextSql('job')),
  step: statement<{ text: string }>(contextSql('step')),
};

/** A job's or step's context, whichever generation of Spring Batch or library wrote it. */
export async function findContext(
  db: Queryable,
  of: 'job' | 'step',
  id: number,
  generation: string,
): Promise<ExecutionContext> {
  const [row] = await storedContext[of](db, id);
  return readContext(row?.text ?? null, generation);
}

export type Measure = keyof StepCounts | 'duration' | 'durationPerRead';

const RECENT_INSTANCES = 1000;
const DURATION = 'extract(epoch FROM s.end_time - s.start_time) * 1000';

const statistics = statement<Statistic & { measure: Measure }>(`
  SELECT measure, count(value), coalesce(min(value), 0) AS min, coalesce(max(value), 0) AS max,
    coalesce(avg(value), 0) AS mean, coalesce(stddev_pop(value), 0) AS "standardDeviation"
  FROM (VALUES (1)) one LEFT JOIN (
    SELECT s.* FROM (
      SELECT job_instance_id FROM millrace.job_instance WHERE job_name = $1
      ORDER BY position DESC LIMIT ${RECENT_INSTANCES}) recent
    JOIN millrace.job_execution USING (job_instance_id)
    JOIN millrace.step_execution s USING (job_execution_id)
    WHERE step_name = $2 AND s.status = 'COMPLETED') s ON true,
  LATERAL (VALUES ('readCount', read_count::float8), ('filterCount', filter_count),
    ('writeCount', write_count), ('readSkipCount', read_skip_count),
    ('processSkipCount', process_skip_count), ('writeSkipCount', write_skip_count),
    ('commitCount', commit_count), ('rollbackCount', rollback_count), ('duration', ${DURATION}),
    ('durationPerRead', ${DURATION} / nullif(read_count, 0))) AS m(measure, value)
  GROUP BY measure`);

/** Figures over the completed runs of one step, in its job's recent instances. Durations are in milliseconds. */
export async function readStepHistory(
  db: Queryable,
  jobName: string,
  stepName: string,
): Promise<Record<Measure, Statistic>> {
  const rows = await statistics(db, jobName, stepName);
  const entries = rows.map(({ measure, ...statistic }) => [measure, statistic]);
  return Object.fromEntries(entries) as Record<Measure, Statistic>;
}

const skipped = statement<{ count: number }>(
  'SELECT count(*) FROM millrace.skipped_item WHERE step_execution_id = $1',
);

/** How many are kept. A jar counts its skips and keeps none. */
export async function countSkippedItems(db: Queryable, stepId: number): Promise<number> {
  return (await skipped(db, stepId))[0]?.count ?? 0;
}
