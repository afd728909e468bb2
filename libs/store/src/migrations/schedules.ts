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
`,
);
