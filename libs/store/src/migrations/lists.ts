import { FINAL } from '../executions/execution.js';
import {
  AUDIT_RECORDS,
  EXECUTIONS,
  JOB_EXECUTIONS,
  JOB_INSTANCES,
  type Subject,
} from '../tallies/subjects.js';
import { sumsOf } from '../tallies/tallies.js';
import { AS_OWNER } from './batch-tables.js';
import { BUSY_TABLE } from './executions.js';
import { sqlMigration } from './sql-migration.js';

// Triggers, because jars write these tables too. They only append, so no writer waits for another.
function tallying({ table, nameColumn, stateColumn, hasTasks, time, split }: Subject): string {
  const isTallied = (row: string): string => (split ? row + split.tallied : 'true');
  const key = (row: string): string => `coalesce(${row}${nameColumn}, ''),
    ${stateColumn ? `coalesce(${row}${stateColumn}, '')` : "''::text"}, date_bin('1 hour', ${time(row)}, 'epoch'),
    ${hasTasks ? `${row}tasks` : "''::text"}`;
  const trigger = (event: string, ...rows: string[]): string => `
CREATE TRIGGER tally_${event} AFTER ${event} ON millrace.${table} FOR EACH ROW
  ${split ? `WHEN (${rows.map(isTallied).join(' OR ')})` : ''} EXECUTE FUNCTION millrace.tally_${table}();`;
  return `
CREATE FUNCTION millrace.tally_${table}() RETURNS trigger ${AS_OWNER} AS $$
BEGIN
  IF TG_OP <> 'INSERT' AND ${isTallied('OLD.')} THEN
    IF TG_OP = 'UPDATE' AND (${key('OLD.')}) IS NOT DISTINCT FROM (${key('NEW.')}) THEN RETURN NULL; END IF;
    INSERT INTO millrace.tally_change VALUES ('${table}', ${key('OLD.')}, -1);
  END IF;
  IF TG_OP <> 'DELETE' AND ${isTallied('NEW.')} THEN
    INSERT INTO millrace.tally_change VALUES ('${table}', ${key('NEW.')}, 1);
  END IF;
  RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION millrace.tally_${table} FROM PUBLIC;
${trigger('insert', 'NEW.')}${trigger('update', 'OLD.', 'NEW.')}${trigger('delete', 'OLD.')}`;
}

// Only finished executions, so that a launch writes each of these once, and not at every state.
const finished = (name: string, keys: string, included = ''): string => `
CREATE INDEX execution_finished_by_${name} ON millrace.execution (${keys}, id) ${included} WHERE ${FINAL};`;

export const Lists = sqlMigration(
  'Lists1798848000090',
  `
CREATE TABLE millrace.tally (
  subject text, grain text, name text, hour timestamptz, tasks text, state text, count bigint NOT NULL,
  PRIMARY KEY (subject, grain, name, hour, tasks, state)
);
CREATE INDEX ON millrace.tally (subject) WHERE count = 0;
CREATE TABLE millrace.tally_change (
  subject text NOT NULL, name text NOT NULL, state text NOT NULL, hour timestamptz,
  tasks text NOT NULL, count bigint NOT NULL
) WITH (${BUSY_TABLE});
CREATE INDEX ON millrace.tally_change (subject);
CREATE VIEW millrace.current_tally AS TABLE millrace.tally UNION ALL ${sumsOf('millrace.tally_change')};

-- A copy, since the instance is already gone when its removal reaches its executions.
ALTER TABLE millrace.job_execution ADD instance_name text;
-- The names of the tasks that ran it, one a line. A job that no task ran has an empty line.
ALTER TABLE millrace.job_execution ADD tasks text NOT NULL DEFAULT '';
ALTER TABLE millrace.job_instance ADD tasks text NOT NULL DEFAULT '';
CREATE FUNCTION millrace.name_job_execution() RETURNS trigger ${AS_OWNER} AS $$
BEGIN
  SELECT job_name INTO NEW.instance_name FROM millrace.job_instance WHERE job_instance_id = NEW.job_instance_id;
  UPDATE millrace.job_instance SET tasks = tasks || E'\\n'
  WHERE job_instance_id = NEW.job_instance_id AND tasks ~ '[^\\n]$';
  RETURN NEW;
END $$;
REVOKE ALL ON FUNCTION millrace.name_job_execution FROM PUBLIC;
CREATE TRIGGER name_job BEFORE INSERT ON millrace.job_execution
  FOR EACH ROW EXECUTE FUNCTION millrace.name_job_execution();

CREATE FUNCTION millrace.note_tasks_of_job() RETURNS trigger ${AS_OWNER} AS $$
DECLARE
  instance bigint;
BEGIN
  UPDATE millrace.job_execution SET tasks = (
    SELECT string_agg(DISTINCT name, E'\\n') FROM millrace.execution WHERE id = ANY(ARRAY(
      SELECT task_execution_id FROM millrace.task_job WHERE job_execution_id = NEW.job_execution_id)))
  WHERE job_execution_id = NEW.job_execution_id RETURNING job_instance_id INTO instance;
  UPDATE millrace.job_instance SET tasks = (
    SELECT string_agg(DISTINCT tasks, E'\\n') FROM millrace.job_execution WHERE job_instance_id = instance)
  WHERE job_instance_id = instance;
  RETURN NULL;
END $$;
REVOKE ALL ON FUNCTION millrace.note_tasks_of_job FROM PUBLIC;
CREATE TRIGGER note_tasks AFTER INSERT ON millrace.task_job
  FOR EACH ROW EXECUTE FUNCTION millrace.note_tasks_of_job();

${[EXECUTIONS, JOB_EXECUTIONS, JOB_INSTANCES, AUDIT_RECORDS].map(tallying).join('')}

${finished('name', `name, (${EXECUTIONS.time('')})`)}
${finished('end', 'ended_at', 'INCLUDE (name, state)')}
${finished('update', `(coalesce(ended_at, ${EXECUTIONS.time('')}))`)}
${finished('exit_code', 'exit_code')}
${finished('exit_message', 'left(exit_message, 200)')}
${finished('reason', 'left(reason, 200)')}
${finished('parent', 'parent_id')}
${finished('generation', 'generation')}
${finished('state', 'state')}

CREATE INDEX ON millrace.job_instance (position);
CREATE INDEX ON millrace.job_execution (instance_name, position);
CREATE INDEX ON millrace.job_execution (status, position);
CREATE INDEX ON millrace.job_instance (tasks, position);
CREATE INDEX ON millrace.job_execution (tasks, position);
CREATE INDEX ON millrace.job_execution (${JOB_EXECUTIONS.time('')});

${['created_at', 'operation', 'action', 'platform', 'left(subject, 200)', 'left(created_by, 200)']
  .map((key) => `CREATE INDEX ON millrace.audit_record (${key}, id);`)
  .join('\n')}
`,
);
