import { sqlMigration } from './sql-migration.js';

export const Schedules = sqlMigration(
  'Schedules1798848000007',
  `
CREATE TABLE millrace.schedule (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  name text NOT NULL UNIQUE,
  task_name text NOT NULL REFERENCES millrace.task_definition ON DELETE CASCADE,
  settings json NOT NULL,
  -- The first occurrence that has no firing yet. Null while the schedule is paused.
  next_at timestamptz,
  firing_count bigint NOT NULL DEFAULT 0
);
CREATE INDEX ON millrace.schedule (task_name);
CREATE INDEX ON millrace.schedule (next_at);

CREATE TABLE millrace.firing (
  id bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
  schedule_id bigint NOT NULL REFERENCES millrace.schedule ON DELETE CASCADE,
  -- Its place among its schedule's firings.
  number bigint NOT NULL,
  logical_time timestamptz NOT NULL,
  created_at timestamptz NOT NULL DEFAULT now(),
  cause text NOT NULL,
  state text NOT NULL,
  reason text,
  -- It waits until fewer than this many earlier firings are open. Null waits for nothing.
  concurrency integer,
  -- Waiting, or launched and not yet seen to have ended.
  open boolean NOT NULL,
  -- No foreign key: the history of firings outlives the executions that retention removes.
  execution_id bigint,
  -- Cleared once it has been checked.
  overdue_at timestamptz,
  overdue boolean NOT NULL DEFAULT false
) WITH (autovacuum_vacuum_scale_factor = 0.02);
CREATE UNIQUE INDEX ON millrace.firing (schedule_id, number);
CREATE INDEX ON millrace.firing (schedule_id, (cause = 'backfill'), number) WHERE open;
CREATE INDEX ON millrace.firing (schedule_id) WHERE open AND state = 'launched';
CREATE INDEX ON millrace.firing (schedule_id) WHERE state = 'waiting';
CREATE INDEX ON millrace.firing (overdue_at) WHERE overdue_at IS NOT NULL;

-- All that retention leaves of a job instance that must not run again.
CREATE TABLE millrace.retired_job_instance (
  generation text NOT NULL,
  job_name text NOT NULL,
  job_key varchar(32) NOT NULL,
  PRIMARY KEY (generation, job_name, job_key)
);

-- A trigger, because jars create their instances themselves. It runs after the insert, which has
-- then waited for a removal of the same instance that was still to commit.
CREATE FUNCTION millrace.refuse_retired_job_instance() RETURNS trigger
LANGUAGE plpgsql SECURITY DEFINER SET search_path = pg_catalog, pg_temp AS $$
BEGIN
  IF EXISTS (SELECT FROM millrace.retired_job_instance
             WHERE (generation, job_name, job_key) = (NEW.generation, NEW.job_name, NEW.job_key)) THEN
    RAISE 'Job "%" with these parameters is already complete, and retention has removed its history. To start a new instance, change an identifying parameter or add one, such as a higher run.id.', NEW.job_name;
  END IF;
  RETURN NULL;
END $$;
CREATE TRIGGER refuse_retired AFTER INSERT ON millrace.job_instance
  FOR EACH ROW EXECUTE FUNCTION millrace.refuse_retired_job_instance();
`,
);
