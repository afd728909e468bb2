import { OUTBOX_SIGNAL } from '../outbox/outbox.js';
import { signalSql } from '../signals.js';
import { WORKERS_SCHEMA } from '../workers/schema.js';
import { CLOSING_EVENTS, isPublishableSql } from './batch-closing-events.js';
import { sqlMigration } from './sql-migration.js';

const RUNNING = `('STARTING', 'STARTED', 'STOPPING')`;

// A `timestamp` is the wall clock of its writer, whose time zone is in the row's `zone`.
// Ids of different generations interleave, so `position` gives the order of insertion.
const tables = `
CREATE TABLE millrace.job_instance (
  job_instance_id bigint PRIMARY KEY,
  version bigint,
  job_name text NOT NULL,
  job_key varchar(32) NOT NULL,
  generation text NOT NULL,
  position bigint GENERATED ALWAYS AS IDENTITY,
  legacy_id bigint,
  UNIQUE (generation, job_name, job_key)
);
CREATE INDEX job_instance_by_name ON millrace.job_instance (job_name, position);

CREATE TABLE millrace.job_execution (
  job_execution_id bigint PRIMARY KEY,
  version bigint,
  job_instance_id bigint NOT NULL REFERENCES millrace.job_instance ON DELETE CASCADE,
  create_time timestamp NOT NULL,
  start_time timestamp,
  end_time timestamp,
  status varchar(10),
  exit_code text,
  exit_message text,
  last_updated timestamp,
  job_configuration_location text,
  generation text NOT NULL,
  zone text NOT NULL DEFAULT current_setting('TimeZone'),
  position bigint GENERATED ALWAYS AS IDENTITY,
  legacy_id bigint,
  -- Native jobs only: 1 for the instance's first execution, so that two cannot follow the same one.
  ordinal integer,
  -- Native jobs only: the advisory lock that the job's process holds for as long as it lives.
  -- A job clears it when it records its own end.
  liveness_lock bigint,
  UNIQUE (job_instance_id, ordinal)
);
CREATE UNIQUE INDEX job_execution_by_position ON millrace.job_execution (position);
-- Jars rely on SERIALIZABLE for this, which also fails unrelated jobs that start together.
CREATE UNIQUE INDEX job_execution_running ON millrace.job_execution (job_instance_id)
  WHERE status IN ${RUNNING} AND legacy_id IS NULL;

CREATE TABLE millrace.job_parameter (
  job_execution_id bigint NOT NULL REFERENCES millrace.job_execution ON DELETE CASCADE,
  parameter_name text NOT NULL,
  parameter_type text NOT NULL,
  parameter_value text,
  identifying char(1) NOT NULL,
  -- Batch 4 keeps a value that is not a string in the column of its type.
  date_val timestamp,
  long_val bigint,
  double_val double precision,
  position bigint GENERATED ALWAYS AS IDENTITY,
  PRIMARY KEY (job_execution_id, position)
);

CREATE TABLE millrace.step_execution (
  step_execution_id bigint PRIMARY KEY,
  version bigint NOT NULL,
  step_name text NOT NULL,
  job_execution_id bigint NOT NULL REFERENCES millrace.job_execution ON DELETE CASCADE,
  create_time timestamp,
  start_time timestamp,
  end_time timestamp,
  status varchar(10),
  commit_count bigint DEFAULT 0,
  read_count bigint DEFAULT 0,
  filter_count bigint DEFAULT 0,
  write_count bigint DEFAULT 0,
  read_skip_count bigint DEFAULT 0,
  write_skip_count bigint DEFAULT 0,
  process_skip_count bigint DEFAULT 0,
  rollback_count bigint DEFAULT 0,
  exit_code text,
  exit_message text,
  last_updated timestamp,
  generation text NOT NULL,
  zone text NOT NULL DEFAULT current_setting('TimeZone'),
  position bigint GENERATED ALWAYS AS IDENTITY,
  legacy_id bigint
);
CREATE INDEX step_execution_by_job ON millrace.step_execution (job_execution_id);

CREATE TABLE millrace.job_execution_context (
  job_execution_id bigint PRIMARY KEY REFERENCES millrace.job_execution ON DELETE CASCADE,
  short_context varchar(2500) NOT NULL,
  serialized_context text
);

CREATE TABLE millrace.step_execution_context (
  step_execution_id bigint PRIMARY KEY REFERENCES millrace.step_execution ON DELETE CASCADE,
  short_context varchar(2500) NOT NULL,
  serialized_context text
);

CREATE TABLE millrace.skipped_item (
  step_execution_id bigint NOT NULL REFERENCES millrace.step_execution ON DELETE CASCADE,
  ordinal integer NOT NULL,
  phase text NOT NULL,
  item text,
  reason text NOT NULL,
  PRIMARY KEY (step_execution_id, ordinal)
);

-- The job has no foreign key, because a jar may keep its Batch tables in another database.
CREATE TABLE millrace.task_job (
  task_execution_id bigint NOT NULL REFERENCES millrace.execution ON DELETE CASCADE,
  job_execution_id bigint NOT NULL
);
CREATE INDEX task_job_by_task ON millrace.task_job (task_execution_id);
CREATE INDEX task_job_by_job ON millrace.task_job (job_execution_id);
CREATE VIEW public.task_task_batch AS SELECT * FROM millrace.task_job;
CREATE VIEW public.boot3_task_task_batch AS SELECT * FROM millrace.task_job;
`;

interface Generation {
  name: string;
  prefix: string;
  /** A sequence cannot have two names, so each generation takes every fourth id from here. */
  firstId: number;
  instanceSequence?: string;
  jobColumns: string;
  parameterColumns: string;
  stepColumns: string;
}

const batch5 = {
  jobColumns: '',
  parameterColumns: 'parameter_name, parameter_type, parameter_value',
  stepColumns: 'create_time,',
};

const generations: Generation[] = [
  {
    name: 'boot2',
    prefix: 'batch_',
    firstId: 2,
    jobColumns: 'job_configuration_location,',
    parameterColumns: `parameter_type AS type_cd, parameter_name AS key_name,
      parameter_value AS string_val, date_val, long_val, double_val`,
    stepColumns: '',
  },
  { ...batch5, name: 'boot3', prefix: 'boot3_batch_', firstId: 3 },
  {
    ...batch5,
    name: 'boot4',
    prefix: 'boot4_batch_',
    firstId: 4,
    instanceSequence: 'job_instance_seq',
  },
  {
    ...batch5,
    name: 'native',
    prefix: 'native_batch_',
    firstId: 1,
    jobColumns: 'zone, ordinal, liveness_lock,',
    stepColumns: 'create_time, zone,',
  },
];

function views({ name, prefix, firstId, instanceSequence, ...columns }: Generation): string {
  const at = `public.${prefix}`;
  // A jar must not find another generation's instances, whose contexts it could not read.
  const ownInstances = name === 'native' ? '' : `WHERE generation = '${name}'`;
  return `
CREATE SEQUENCE ${at}${instanceSequence ?? 'job_seq'} START ${firstId} INCREMENT 4;
CREATE SEQUENCE ${at}job_execution_seq START ${firstId} INCREMENT 4;
CREATE SEQUENCE ${at}step_execution_seq START ${firstId} INCREMENT 4;
CREATE VIEW ${at}job_instance AS
  SELECT job_instance_id, version, job_name, job_key, generation
    ${name === 'native' ? ', position' : ''}
  FROM millrace.job_instance ${ownInstances};
CREATE VIEW ${at}job_execution AS
  SELECT job_execution_id, version, job_instance_id, create_time, start_time, end_time, status,
         exit_code, exit_message, last_updated, ${columns.jobColumns} generation
  FROM millrace.job_execution;
CREATE VIEW ${at}job_execution_params AS
  SELECT job_execution_id, ${columns.parameterColumns}, identifying FROM millrace.job_parameter;
CREATE VIEW ${at}step_execution AS
  SELECT step_execution_id, version, step_name, job_execution_id, start_time, end_time, status,
         commit_count, read_count, filter_count, write_count, read_skip_count, write_skip_count,
         process_skip_count, rollback_count, exit_code, exit_message, last_updated,
         ${columns.stepColumns} generation
  FROM millrace.step_execution;
CREATE VIEW ${at}job_execution_context AS SELECT * FROM millrace.job_execution_context;
CREATE VIEW ${at}step_execution_context AS SELECT * FROM millrace.step_execution_context;
ALTER VIEW ${at}job_instance ALTER generation SET DEFAULT '${name}';
ALTER VIEW ${at}job_execution ALTER generation SET DEFAULT '${name}';
ALTER VIEW ${at}step_execution ALTER generation SET DEFAULT '${name}';
`;
}

export const AS_OWNER = 'LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp';

const functions = `
CREATE VIEW public.native_batch_skipped_item AS SELECT * FROM millrace.skipped_item;

-- Versions stay as they are, so that a jar which turns out to be alive can still record the truth.
CREATE FUNCTION millrace.end_jobs(ids bigint[], stopped boolean, why text) RETURNS void
LANGUAGE plpgsql AS $$
DECLARE
  jobs bigint[];
  steps bigint[];
BEGIN
  WITH ended AS (
    UPDATE millrace.job_execution SET
      (status, exit_code) = (SELECT outcome, outcome FROM (SELECT CASE
        WHEN stopped OR status = 'STOPPING' THEN 'STOPPED' ELSE 'FAILED' END) AS o(outcome)),
      exit_message = why, end_time = now() AT TIME ZONE zone, last_updated = now() AT TIME ZONE zone
    WHERE job_execution_id = ANY(ids) AND status IN ${RUNNING}
    RETURNING job_execution_id)
  SELECT ARRAY(TABLE ended) INTO jobs;
  -- A statement of its own also sees the step that a worker added while it held the job's row.
  WITH ended AS (
    UPDATE millrace.step_execution s SET
      (status, exit_code) = (SELECT outcome, outcome FROM (SELECT coalesce(
        (SELECT status FROM millrace.job_execution
         WHERE job_execution_id = s.job_execution_id AND job_execution_id = ANY(jobs)), 'FAILED')) AS o(outcome)),
      exit_message = why, end_time = now() AT TIME ZONE zone, last_updated = now() AT TIME ZONE zone
    WHERE job_execution_id = ANY(ids) AND status IN ${RUNNING}
    RETURNING step_execution_id)
  SELECT ARRAY(TABLE ended) INTO steps;
  PERFORM millrace.send_closing_events(jobs, steps);
END $$;

CREATE FUNCTION millrace.end_jobs_of_execution() RETURNS trigger ${AS_OWNER} AS $$
DECLARE
  jobs bigint[] := ARRAY(SELECT job_execution_id FROM millrace.task_job WHERE task_execution_id = NEW.id);
BEGIN
  IF cardinality(jobs) > 0 THEN
    PERFORM millrace.end_jobs(jobs, NEW.state = 'stopped', format(
      'Task execution %s %s before the job had ended.', NEW.id, CASE NEW.state
        WHEN 'failed' THEN 'failed' WHEN 'queued' THEN 'was queued for another attempt'
        ELSE 'was ' || NEW.state END));
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER end_jobs AFTER UPDATE ON millrace.execution FOR EACH ROW
  WHEN (NEW.state IN ('failed', 'stopped', 'lost', 'queued') AND NEW.state <> OLD.state)
  EXECUTE FUNCTION millrace.end_jobs_of_execution();

-- Ends the native jobs whose process no longer holds its lock. A job that a launcher watches is
-- left to that launcher, unless its name is given because another launch of it wants to start.
CREATE FUNCTION public.native_batch_end_dead_jobs(of_job text) RETURNS void ${AS_OWNER} AS $$
DECLARE
  why constant text := 'The job''s process died, or lost touch with the database.';
  dead record;
BEGIN
  FOR dead IN
    SELECT j.job_execution_id, j.zone, e.id, e.kind
    FROM millrace.job_execution j
    JOIN millrace.job_instance i USING (job_instance_id)
    LEFT JOIN millrace.task_job USING (job_execution_id)
    LEFT JOIN millrace.execution e ON e.id = task_execution_id
    WHERE j.status IN ${RUNNING} AND j.legacy_id IS NULL AND j.liveness_lock IS NOT NULL
      AND (i.job_name = of_job OR (e.kind = 'process' AND e.state IN ('starting', 'running')) IS NOT TRUE)
      AND NOT EXISTS (SELECT FROM pg_locks WHERE locktype = 'advisory' AND granted
                      AND (classid::bigint << 32 | objid::bigint) = j.liveness_lock)
    ORDER BY j.job_execution_id FOR UPDATE OF j SKIP LOCKED
  LOOP
    PERFORM millrace.end_jobs(ARRAY[dead.job_execution_id], false, why);
    UPDATE millrace.execution SET app_end_time = now() AT TIME ZONE dead.zone, ended_at = now(),
      app_exit_code = 1, app_error_message = why
    WHERE id = dead.id AND kind = 'external' AND app_end_time IS NULL;
  END LOOP;
END $$;

-- A running job's sign of life. Gives its status, or fails the transaction with MR001 once it has no
-- right to go on. A job that was taken for dead comes back, unless a restart has taken its place.
CREATE FUNCTION public.native_batch_confirm_alive(job_id bigint) RETURNS text ${AS_OWNER} AS $$
DECLARE
  job millrace.job_execution;
BEGIN
  SELECT * INTO job FROM millrace.job_execution j
  WHERE job_execution_id = job_id AND generation = 'native' AND status <> 'ABANDONED'
    AND NOT EXISTS (SELECT FROM millrace.job_execution
                    WHERE job_instance_id = j.job_instance_id AND ordinal > j.ordinal)
  FOR NO KEY UPDATE;
  IF NOT FOUND THEN RAISE SQLSTATE 'MR001'; END IF;
  IF job.status IN ('FAILED', 'STOPPED') THEN
    UPDATE millrace.job_execution SET exit_code = 'UNKNOWN', exit_message = '', end_time = NULL,
      status = CASE status WHEN 'FAILED' THEN 'STARTED' ELSE 'STOPPING' END
    WHERE job_execution_id = job_id RETURNING * INTO job;
    UPDATE millrace.execution
    SET app_end_time = NULL, ended_at = NULL, app_exit_code = NULL, app_error_message = NULL
    WHERE kind = 'external'
      AND id IN (SELECT task_execution_id FROM millrace.task_job WHERE job_execution_id = job_id);
  END IF;
  RETURN job.status;
EXCEPTION WHEN unique_violation THEN
  RAISE SQLSTATE 'MR001';
END $$;

-- A worker's sign of life. Unlike a job, a partition that was taken for dead never comes back.
CREATE FUNCTION public.native_batch_confirm_partition(step_id bigint) RETURNS text ${AS_OWNER} AS $$
BEGIN
  PERFORM FROM millrace.step_execution
  WHERE step_execution_id = step_id AND status IN ${RUNNING} FOR NO KEY UPDATE;
  IF NOT FOUND THEN RAISE SQLSTATE 'MR001'; END IF;
  RETURN 'STARTED';
END $$;

CREATE FUNCTION public.native_batch_publish(messages json) RETURNS void ${AS_OWNER} AS $$
DECLARE
  refused text;
BEGIN
  SELECT destination INTO refused FROM json_to_recordset(messages) AS m(destination text)
  WHERE NOT ${isPublishableSql('destination')} LIMIT 1;
  IF FOUND THEN
    RAISE insufficient_privilege USING MESSAGE = format(
      'Batch events cannot go to "%s": the name is reserved, or has characters other than letters, digits, ".", "_" and "-".',
      refused);
  END IF;
  INSERT INTO millrace.outbox (destination, key, body, headers)
  SELECT * FROM json_to_recordset(messages) AS m(destination text, key text, body text, headers json)
  WHERE body IS NOT NULL;
  IF FOUND THEN PERFORM ${signalSql(OUTBOX_SIGNAL)}; END IF;
END $$;

REVOKE ALL ON FUNCTION millrace.end_jobs, millrace.end_jobs_of_execution,
  public.native_batch_end_dead_jobs, public.native_batch_confirm_alive,
  public.native_batch_confirm_partition, public.native_batch_publish FROM PUBLIC;
`;

export const BatchTables = sqlMigration(
  'BatchTables1798848000004',
  [tables, ...generations.map(views), CLOSING_EVENTS, functions, WORKERS_SCHEMA].join(''),
);
