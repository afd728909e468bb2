import { AUDIT_ACTIONS, AUDIT_OPERATIONS } from '@millrace/contracts';
import { type Queryable, rowsOf } from '../queries.js';
import { ARCHIVE, type SchemaTarget, textOf } from './layout.js';

const NO_END = 'SCDF had recorded no end for it when Millrace took over.';
const RUNNING = `('STARTING', 'STARTED', 'STOPPING')`;

export interface HistoryCounts {
  schemaTarget: SchemaTarget['generation'];
  taskExecutions: number;
  /** Those among them that have no end time. */
  unfinished: number;
  jobExecutions: number;
  stepExecutions: number;
}

export async function countHistory(
  db: Queryable,
  { generation, prefix }: SchemaTarget,
): Promise<HistoryCounts> {
  const [counts] = await rowsOf<HistoryCounts>(
    db,
    `SELECT $1::text AS "schemaTarget", count(*) AS "taskExecutions",
       count(*) - count(end_time) AS unfinished,
       (SELECT count(*) FROM public.${prefix}batch_job_execution) AS "jobExecutions",
       (SELECT count(*) FROM public.${prefix}batch_step_execution) AS "stepExecutions"
     FROM public.${prefix}task_execution`,
    [generation],
  );
  return counts as HistoryCounts;
}

/** A schema target's archived tables, and what is added to their ids. */
interface Source {
  generation: SchemaTarget['generation'];
  at: string;
  shift: number;
}

/** Copies the archived history. The session must have the time zone in which it was written. */
export async function copyHistory(
  tx: Queryable,
  targets: SchemaTarget[],
  boot3Offset: number,
): Promise<void> {
  const sources = targets.map(({ generation, prefix }) => ({
    generation,
    at: `${ARCHIVE}.${prefix}`,
    shift: generation === 'boot3' ? boot3Offset : 0,
  }));
  const statements = [
    jobInstances(sources),
    jobExecutions(sources),
    ...sources.flatMap((source) => [jobDetails(source), taskExecutions(source, boot3Offset)]),
    `SELECT millrace.end_jobs(ARRAY(
       SELECT job_execution_id FROM millrace.job_execution WHERE status IN ${RUNNING}), false, '${NO_END}')`,
    auditRecords(),
  ];
  for (const statement of statements) await tx.query(statement);
}

function taskExecutions({ generation, at, shift }: Source, boot3Offset: number): string {
  const parentTarget = '--spring.cloud.task.parent-schema-target=';
  return `
    INSERT INTO millrace.execution (id, legacy_id, generation, platform, external_id, created_at,
      app_task_name, app_start_time, app_end_time, app_exit_code, app_exit_message,
      app_error_message, app_last_updated, app_parent_id)
    SELECT task_execution_id + ${shift}, task_execution_id, '${generation}', platform_name,
      external_execution_id, coalesce(start_time, last_updated, localtimestamp), task_name, start_time,
      coalesce(end_time, last_updated, localtimestamp),
      CASE WHEN end_time IS NULL THEN NULL WHEN exit_code = 0 AND graph_failed THEN 1 ELSE exit_code END,
      exit_message, CASE WHEN end_time IS NULL THEN '${NO_END}' ELSE error_message END, last_updated,
      parent_execution_id + CASE WHEN coalesce(parent_target, '${generation}') = 'boot3'
        THEN ${boot3Offset} ELSE 0 END
    FROM ${at}task_execution
    LEFT JOIN (
      SELECT task_deployment_id AS external_execution_id, min(platform_name) AS platform_name
      FROM ${ARCHIVE}.task_deployment GROUP BY 1) deployed USING (external_execution_id)
    LEFT JOIN (
      SELECT task_execution_id, min(split_part(task_param, '=', 2)) AS parent_target
      FROM ${at}task_execution_params WHERE starts_with(task_param, '${parentTarget}')
      GROUP BY 1) child USING (task_execution_id)
    -- SCDF's runner exits with 0 whatever happens, and SCDF shows its job's result instead.
    LEFT JOIN (
      SELECT task_execution_id, true AS graph_failed
      FROM ${at}task_task_batch JOIN ${at}batch_job_execution j USING (job_execution_id)
      JOIN ${at}task_execution USING (task_execution_id)
      JOIN millrace.task_definition d ON d.name = task_name AND d.app_name IS NULL
      WHERE j.exit_code IN ('FAILED', 'STOPPED', 'ABANDONED') GROUP BY 1) graph USING (task_execution_id);

    -- Nothing but the place of their rows gives the order of arguments.
    INSERT INTO millrace.app_argument (execution_id, argument)
    SELECT task_execution_id + ${shift}, task_param FROM ${at}task_execution_params ORDER BY ctid;

    INSERT INTO millrace.task_job
    SELECT task_execution_id + ${shift}, job_execution_id + ${shift} FROM ${at}task_task_batch`;
}

// Lists follow the order of insertion, so both targets go in together, by time.
function jobInstances(sources: Source[]): string {
  const rows = sources.map(
    ({ generation, at, shift }) => `
      SELECT job_instance_id + ${shift} AS id, job_instance_id AS legacy_id,
        '${generation}' AS generation, version, job_name, job_key, created
      FROM ${at}batch_job_instance LEFT JOIN (
        SELECT job_instance_id, min(create_time) AS created FROM ${at}batch_job_execution GROUP BY 1
      ) first USING (job_instance_id)`,
  );
  const columns = 'legacy_id, generation, version, job_name, job_key';
  return `INSERT INTO millrace.job_instance (job_instance_id, ${columns})
    SELECT id, ${columns} FROM (${rows.join(' UNION ALL ')}) instances ORDER BY created, id`;
}

function jobExecutions(sources: Source[]): string {
  const columns = `version, create_time, start_time, end_time, status, exit_code, exit_message, last_updated`;
  const rows = sources.map(
    ({ generation, at, shift }) => `
      SELECT job_execution_id + ${shift} AS id, job_execution_id, job_instance_id + ${shift},
        '${generation}', ${generation === 'boot2' ? 'job_configuration_location' : 'NULL'}, ${columns}
      FROM ${at}batch_job_execution`,
  );
  return `INSERT INTO millrace.job_execution (job_execution_id, legacy_id, job_instance_id,
      generation, job_configuration_location, ${columns})
    ${rows.join(' UNION ALL ')} ORDER BY create_time, id`;
}

function jobDetails({ generation, at, shift }: Source): string {
  const isBatch4 = generation === 'boot2';
  const parameter = isBatch4
    ? 'key_name, type_cd, string_val, date_val, long_val, double_val'
    : 'parameter_name, parameter_type, parameter_value, NULL, NULL, NULL';
  const step = `version, step_name, start_time, end_time, status, commit_count, read_count,
    filter_count, write_count, read_skip_count, write_skip_count, process_skip_count, rollback_count,
    exit_code, exit_message, last_updated ${isBatch4 ? '' : ', create_time'}`;
  const contexts = ['job', 'step'].map(
    (of) => `INSERT INTO millrace.${of}_execution_context
      SELECT ${of}_execution_id + ${shift}, short_context, serialized_context
      FROM ${at}batch_${of}_execution_context`,
  );
  return `
    INSERT INTO millrace.job_parameter (job_execution_id, identifying, parameter_name,
      parameter_type, parameter_value, date_val, long_val, double_val)
    SELECT job_execution_id + ${shift}, identifying, ${parameter}
    FROM ${at}batch_job_execution_params ORDER BY ctid;

    INSERT INTO millrace.step_execution (step_execution_id, legacy_id, job_execution_id, generation, ${step})
    SELECT step_execution_id + ${shift}, step_execution_id, job_execution_id + ${shift}, '${generation}', ${step}
    FROM ${at}batch_step_execution ORDER BY step_execution_id;

    ${contexts.join(';')}`;
}

function auditRecords(): string {
  const nameOf = (names: readonly string[], column: string): string =>
    `('{${names.join()}}'::text[])[${column} / 100]`;
  return `
    INSERT INTO millrace.audit_record (id, operation, action, subject, data, platform, created_by, created_at)
    SELECT id, ${nameOf(AUDIT_OPERATIONS, 'audit_operation')}, ${nameOf(AUDIT_ACTIONS, 'audit_action')},
      coalesce(correlation_id, ''), coalesce(${textOf('audit_data')}, ''),
      to_jsonb(a) ->> 'platform_name', created_by, coalesce(created_on, localtimestamp)
    FROM ${ARCHIVE}.audit_records a ORDER BY id;

    SELECT setval(pg_get_serial_sequence('millrace.audit_record', 'id'), max(id)) FROM millrace.audit_record`;
}
