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
function tallying({ table, nameColumn, stateColumn, time, split }: Subject): string {
  const isTallied = (row: string): string => (split ? row + split.tallied : 'true');
  const key = (row: string): string => `coalesce(${row}${nameColumn}, ''),
    ${stateColumn ? `coalesce(${row}${stateColumn}, '')` : "''::text"}, date_bin('1 hour', ${time(row)}, 'epoch')`;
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
${trigger('insert', 'NEW.')}${trigger('update', 'OLD.', 'NEW.')}${trigger('delete', 'OLD.')}
INSERT INTO millrace.tally_change
SELECT '${table}', ${key('')}, count(*) FROM millrace.${table} WHERE ${isTallied('')} GROUP BY 2, 3, 4;`;
}

// Only finished executions, so that a launch writes each of these once, and not at every state.
const finished = (name: string, keys: string, included = ''): string => `
CREATE INDEX execution_finished_by_${name} ON millrace.execution (${keys}, id) ${included} WHERE ${FINAL};`;

export const Lists = sqlMigration(
  'Lists1798848000090',
  `
CREATE TABLE millrace.tally (
  subject text, grain text, name text, hour timestamptz, state text, count bigint NOT NULL,
  PRIMARY KEY (subject, grain, name, hour, state)
);
CREATE INDEX ON millrace.tally (subject) WHERE count = 0;
CREATE TABLE millrace.tally_change (
  subject text NOT NULL, name text NOT NULL, state text NOT NULL, hour timestamptz, count bigint NOT NULL
) WITH (${BUSY_TABLE});
CREATE INDEX ON millrace.tally_change (subject);
CREATE VIEW millrace.current_tally AS TABLE millrace.tally UNION ALL ${sumsOf('millrace.tally_change')};

-- A copy, since the instance is already gone when its removal reaches its executions.
ALTER TABLE millrace.job_execution ADD instance_name text;
UPDATE millrace.job_execution j SET instance_name = job_name
FROM millrace.job_instance i WHERE i.job_instance_id = j.job_instance_id;
CREATE FUNCTION millrace.name_job_execution() RETURNS trigger ${AS_OWNER} AS $$
BEGIN
  SELECT job_name INTO NEW.instance_name FROM millrace.job_instance WHERE job_instance_id = NEW.job_instance_id;
  RETURN NEW;
END $$;
REVOKE ALL ON FUNCTION millrace.name_job_execution FROM PUBLIC;
CREATE TRIGGER name_job BEFORE INSERT ON millrace.job_execution
  FOR EACH ROW EXECUTE FUNCTION millrace.name_job_execution();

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
CREATE INDEX ON millrace.job_execution (${JOB_EXECUTIONS.time('')});

${['created_at', 'operation', 'action', 'platform', 'left(subject, 200)', 'left(created_by, 200)']
  .map((key) => `CREATE INDEX ON millrace.audit_record (${key}, id);`)
  .join('\n')}
`,
);
