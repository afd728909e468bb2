import { sqlMigration } from './sql-migration.js';

const springViews = (prefix: string, extraColumns = ''): string => `
CREATE VIEW public.${prefix}execution AS
  SELECT id AS task_execution_id, app_start_time AS start_time, app_end_time AS end_time,
         app_task_name AS task_name, app_exit_code AS exit_code, app_exit_message AS exit_message,
         app_error_message AS error_message, app_last_updated AS last_updated,
         external_id AS external_execution_id, app_parent_id AS parent_execution_id ${extraColumns}
  FROM millrace.execution;
CREATE VIEW public.${prefix}execution_params AS
  SELECT execution_id AS task_execution_id, argument AS task_param FROM millrace.app_argument;
CREATE VIEW public.${prefix}lock AS SELECT * FROM millrace.app_lock;
`;

export const BUSY_TABLE =
  'autovacuum_vacuum_scale_factor = 0, autovacuum_vacuum_threshold = 5000, vacuum_truncate = false';

export const Executions = sqlMigration(
  'Executions1798848000002',
  `
CREATE SEQUENCE public.task_seq;
-- Jars that still use the Boot 3 prefix number their own rows, so they get a range of their own.
CREATE SEQUENCE public.boot3_task_seq START 1000000000000;

CREATE TABLE millrace.execution (
  id bigint PRIMARY KEY,
  -- 'process', 'graph', or 'external' for a program that Millrace did not start.
  kind text NOT NULL DEFAULT 'external',
  name text NOT NULL,
  state text NOT NULL,
  sequence integer NOT NULL DEFAULT 1,
  attempt integer NOT NULL DEFAULT 1,
  platform text,
  priority integer NOT NULL DEFAULT 0,
  slots integer NOT NULL DEFAULT 0,
  not_before timestamptz,
  launcher_id text,
  stop_requested boolean NOT NULL DEFAULT false,
  -- It has locks, a readiness check or needs of its launcher. The rest is only for such executions.
  constrained boolean NOT NULL DEFAULT false,
  -- It waits for a lock or for its readiness check, and not yet for a slot.
  held_back boolean NOT NULL DEFAULT false,
  availability_group text,
  launcher_labels text[],
  -- The launcher that has its working directory, when it is to be restored.
  pinned_to text,
  -- Why the current attempt must give way.
  revocation text,
  -- Attempts that followed a revocation or a restore, and so are no retries.
  restarts integer NOT NULL DEFAULT 0,
  cleaned_up boolean NOT NULL DEFAULT false,
  created_at timestamptz NOT NULL DEFAULT now(),
  claimed_at timestamptz,
  started_at timestamptz,
  ended_at timestamptz,
  exit_code integer,
  signal text,
  exit_message text,
  reason text,
  outputs json,
  parent_id bigint,
  external_id text,
  idempotency_key text,
  task_id text,
  correlation_id text,
  event_destination text,
  event_arguments json,
  plan json,
  -- The plan has it too, but each event would then have to parse the plan.
  type text,
  generation text NOT NULL DEFAULT 'boot2',
  legacy_id bigint,

  -- A jar writes these through the views below.
  app_task_name text,
  app_start_time timestamp,
  app_end_time timestamp,
  app_exit_code integer,
  app_exit_message text,
  app_error_message text,
  app_last_updated timestamp,
  app_parent_id bigint
) WITH (autovacuum_vacuum_scale_factor = 0.02);

CREATE INDEX execution_by_time ON millrace.execution ((coalesce(started_at, created_at)), id);
CREATE INDEX execution_by_name ON millrace.execution (name, id);
CREATE INDEX execution_by_external_id ON millrace.execution (external_id, id);
CREATE INDEX execution_by_parent ON millrace.execution (parent_id) WHERE parent_id IS NOT NULL;
CREATE INDEX execution_queued ON millrace.execution (kind, platform, held_back, priority DESC, id)
  WHERE state = 'queued';
CREATE INDEX execution_backing_off ON millrace.execution (not_before)
  WHERE state = 'queued' AND not_before IS NOT NULL;
CREATE INDEX execution_active ON millrace.execution (platform)
  WHERE state IN ('starting', 'running');
CREATE INDEX execution_unsuccessful ON millrace.execution (state, (coalesce(started_at, created_at)), id)
  WHERE state IN ('failed', 'stopped', 'lost');
CREATE UNIQUE INDEX execution_idempotency ON millrace.execution (name, idempotency_key)
  WHERE idempotency_key IS NOT NULL;
CREATE UNIQUE INDEX execution_task_id ON millrace.execution (task_id) WHERE task_id IS NOT NULL;

-- Nobody supervises an external program, so what it says of itself is all there is to know.
-- Its times are its own wall clock, and its session has its time zone.
CREATE FUNCTION millrace.follow_external_execution() RETURNS trigger LANGUAGE plpgsql AS $$
BEGIN
  NEW.name := coalesce(NEW.app_task_name, '');
  NEW.parent_id := NEW.app_parent_id;
  NEW.started_at := coalesce(NEW.started_at, NEW.app_start_time::timestamptz);
  NEW.ended_at := coalesce(NEW.ended_at, NEW.app_end_time::timestamptz);
  NEW.exit_code := NEW.app_exit_code;
  NEW.exit_message := NEW.app_exit_message;
  NEW.reason := NEW.app_error_message;
  NEW.state := CASE
    -- A jar records exit code 0 after SIGTERM too.
    WHEN NEW.app_end_time IS NOT NULL AND NEW.stop_requested THEN 'stopped'
    WHEN NEW.app_end_time IS NOT NULL AND NEW.app_exit_code IS NULL THEN 'lost'
    WHEN NEW.app_end_time IS NOT NULL AND NEW.app_exit_code = 0 THEN 'completed'
    WHEN NEW.app_end_time IS NOT NULL THEN 'failed'
    WHEN NEW.app_start_time IS NOT NULL THEN 'running'
    ELSE 'starting' END;
  RETURN NEW;
END $$;
CREATE TRIGGER follow_external BEFORE INSERT OR UPDATE ON millrace.execution
  FOR EACH ROW WHEN (NEW.kind = 'external') EXECUTE FUNCTION millrace.follow_external_execution();

CREATE TABLE millrace.app_argument (
  execution_id bigint NOT NULL REFERENCES millrace.execution ON DELETE CASCADE,
  argument text,
  position bigint GENERATED ALWAYS AS IDENTITY,
  PRIMARY KEY (execution_id, position)
);

CREATE TABLE millrace.app_lock (
  lock_key char(36) NOT NULL,
  region varchar(100) NOT NULL,
  client_id char(36),
  created_date timestamp NOT NULL,
  expired_after timestamp,
  PRIMARY KEY (lock_key, region)
);

${springViews('task_')}
${springViews('boot3_task_', ', generation')}
ALTER VIEW public.boot3_task_execution ALTER generation SET DEFAULT 'boot3';

-- Attempts before the current one, which lives in the execution's own row.
CREATE TABLE millrace.earlier_attempt (
  execution_id bigint NOT NULL REFERENCES millrace.execution ON DELETE CASCADE,
  attempt integer NOT NULL,
  state text NOT NULL,
  started_at timestamptz,
  ended_at timestamptz,
  exit_code integer,
  signal text,
  exit_message text,
  reason text,
  app_error_message text,
  PRIMARY KEY (execution_id, attempt)
);

CREATE TABLE millrace.output_chunk (
  execution_id bigint NOT NULL REFERENCES millrace.execution ON DELETE CASCADE,
  attempt integer NOT NULL,
  start_offset bigint NOT NULL,
  bytes bytea NOT NULL,
  PRIMARY KEY (execution_id, attempt, start_offset)
);

CREATE TABLE millrace.launcher (
  id text PRIMARY KEY,
  host text NOT NULL,
  lease_ends_at timestamptz NOT NULL,
  labels text[] NOT NULL DEFAULT '{}',
  capacity integer,
  draining boolean NOT NULL DEFAULT false
);

CREATE TABLE millrace.outbox (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  destination text NOT NULL,
  key text,
  body text NOT NULL,
  headers json
) WITH (${BUSY_TABLE});
`,
);
