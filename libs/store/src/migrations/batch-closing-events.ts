import { TASK_EVENTS, TASK_LAUNCH_REQUESTS } from '@millrace/contracts';
import { OUTBOX_SIGNAL } from '../outbox/outbox.js';
import { signalSql } from '../signals.js';

/** Only plain names pass, so that no broker can read one as another spelling of a reserved name. */
export function isPublishableSql(name: string): string {
  return `(${name} ~ '^[A-Za-z0-9._-]{1,249}$' AND ${name} NOT LIKE 'millrace-%'
    AND ${name} NOT IN ('${TASK_LAUNCH_REQUESTS}', '${TASK_EVENTS}'))`;
}

const time = (column: string): string => `to_char(r.${column}, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"')`;

const FAILURES = `CASE r.status WHEN 'FAILED' THEN jsonb_build_array(jsonb_build_object(
    'message', r.exit_message, 'localizedMessage', r.exit_message, 'cause', NULL,
    'stackTrace', '[]'::jsonb, 'suppressed', '[]'::jsonb)) ELSE '[]' END`;

const OUTCOME = `'status', r.status, 'failureExceptions', ${FAILURES},
  'exitStatus', jsonb_build_object('exitCode', r.exit_code, 'exitDescription', r.exit_message),
  'startTime', ${time('start_time')}, 'endTime', ${time('end_time')}, 'lastUpdated', ${time('last_updated')}`;

const COUNTS = [
  'read',
  'filter',
  'write',
  'commit',
  'rollback',
  'read_skip',
  'process_skip',
  'write_skip',
]
  .map((name) => `'${name.replace('_s', 'S')}Count', r.${name}_count`)
  .join();

/**
 * Part of the Batch tables' migration: the events that a killed job can no longer send. They have
 * the members of `jobEventPayload` and `stepEventPayload`, and commit with the end that they report.
 */
export const CLOSING_EVENTS = `
CREATE TABLE millrace.job_announcement (
  job_execution_id bigint PRIMARY KEY REFERENCES millrace.job_execution ON DELETE CASCADE,
  job_destination text CHECK ${isPublishableSql('job_destination')},
  step_destination text CHECK ${isPublishableSql('step_destination')},
  opening_event jsonb NOT NULL
);
CREATE VIEW public.native_batch_job_announcement AS SELECT * FROM millrace.job_announcement;

CREATE FUNCTION millrace.step_event(r millrace.step_execution) RETURNS jsonb LANGUAGE sql AS $$
  SELECT jsonb_build_object(${OUTCOME}, ${COUNTS},
    'id', r.step_execution_id, 'jobExecutionId', r.job_execution_id, 'version', NULL,
    'stepName', r.step_name, 'terminateOnly', r.status = 'STOPPED',
    'skipCount', r.read_skip_count::numeric + r.process_skip_count + r.write_skip_count,
    'executionContext', '{"dirty": false, "empty": false}'::jsonb,
    'summary', format(
      'StepExecution: id=%s, name=%s, status=%s, exitStatus=%s, readCount=%s, filterCount=%s, writeCount=%s',
      r.step_execution_id, r.step_name, r.status, r.exit_code, r.read_count, r.filter_count, r.write_count))
$$;

CREATE FUNCTION millrace.send_closing_events(jobs bigint[], steps bigint[]) RETURNS void
LANGUAGE sql AS $$
  INSERT INTO millrace.outbox (destination, key, body)
  SELECT step_destination, 'job-' || job_execution_id, millrace.step_event(r)
  FROM millrace.step_execution r JOIN millrace.job_announcement USING (job_execution_id)
  WHERE step_execution_id = ANY(steps) AND start_time IS NOT NULL AND step_destination IS NOT NULL
  ORDER BY step_execution_id RETURNING ${signalSql(OUTBOX_SIGNAL)};

  INSERT INTO millrace.outbox (destination, key, body)
  SELECT job_destination, 'job-' || job_execution_id, opening_event || jsonb_build_object(${OUTCOME},
    'allFailureExceptions', ${FAILURES},
    'stepExecutions', ARRAY(SELECT millrace.step_event(s) FROM millrace.step_execution s
                            WHERE s.job_execution_id = r.job_execution_id ORDER BY step_execution_id
                            LIMIT 100))
  FROM millrace.job_execution r JOIN millrace.job_announcement USING (job_execution_id)
  WHERE job_execution_id = ANY(jobs) AND job_destination IS NOT NULL
  RETURNING ${signalSql(OUTBOX_SIGNAL)};
$$;
`;
