/** The schema to which SCDF's tables move. Spring's names in `public` then belong to Millrace's views. */
export const ARCHIVE = 'scdf';

export interface SchemaTarget {
  generation: 'boot2' | 'boot3';
  prefix: string;
}

export const SCHEMA_TARGETS: SchemaTarget[] = [
  { generation: 'boot2', prefix: '' },
  { generation: 'boot3', prefix: 'boot3_' },
];

const OF_EACH_TARGET = `
  task_execution task_execution_params task_task_batch task_lock task_seq
  task_execution_metadata task_execution_metadata_seq
  batch_job_instance batch_job_execution batch_job_execution_params batch_job_execution_context
  batch_step_execution batch_step_execution_context
  batch_job_seq batch_job_execution_seq batch_step_execution_seq`;

const OF_THE_SERVER = `
  app_registration task_definitions stream_definitions task_deployment audit_records
  flyway_schema_history_dataflow
  aggregate_task_execution aggregate_task_execution_params aggregate_task_batch
  aggregate_job_instance aggregate_job_execution aggregate_step_execution`;

const names = (list: string): string[] => list.trim().split(/\s+/);

/** By name and not by pattern, because a user's own tables may lie beside them. */
export const SCDF_RELATIONS = [
  ...names(OF_THE_SERVER),
  ...SCHEMA_TARGETS.flatMap(({ prefix }) => names(OF_EACH_TARGET).map((name) => prefix + name)),
];

/** A column that holds its text, or the id of a large object with it. Null if that cannot be read. */
export function textOf(column: string): string {
  return `CASE WHEN ${column}::text !~ '^[0-9]{1,10}$' THEN ${column}::text ELSE (
    SELECT convert_from(lo_get(oid), 'UTF8') FROM pg_largeobject_metadata
    WHERE oid = least(${column}::text::bigint, 4294967295)::oid AND pg_has_role(lomowner, 'USAGE')) END`;
}
