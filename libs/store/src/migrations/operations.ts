import { sqlMigration } from './sql-migration.js';

export const Operations = sqlMigration(
  'Operations1798848000040',
  `
-- Only a token's digest is kept. One without a name stands behind a login through OpenID Connect.
CREATE TABLE millrace.token (
  digest text PRIMARY KEY,
  name text UNIQUE,
  holder text NOT NULL,
  roles text[] NOT NULL,
  task_patterns text[],
  created_by text,
  created_at timestamptz NOT NULL DEFAULT now(),
  expires_at timestamptz
);

-- Totals are kept here so that any gateway can serve them, and a restart does not reset them.
CREATE TABLE millrace.metric_total (series text PRIMARY KEY, total double precision NOT NULL);

ALTER TABLE millrace.outbox ADD created_at timestamptz NOT NULL DEFAULT now(),
  ADD is_task_event boolean NOT NULL DEFAULT false;
CREATE INDEX execution_by_correlation ON millrace.execution (correlation_id) WHERE correlation_id IS NOT NULL;
CREATE INDEX ON millrace.firing USING brin (created_at) WITH (autosummarize = on);
CREATE INDEX step_execution_running ON millrace.step_execution (position) WHERE status = 'STARTED';
`,
);
