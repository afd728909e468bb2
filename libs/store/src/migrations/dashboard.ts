import { sqlMigration } from './sql-migration.js';

export const Dashboard = sqlMigration(
  'Dashboard1798848000030',
  `
-- A browser's session, or a link that can be traded for one. Only digests of secrets are kept.
CREATE TABLE millrace.login (
  digest text PRIMARY KEY,
  kind text NOT NULL CHECK (kind IN ('link', 'session')),
  token_digest text NOT NULL,
  expires_at timestamptz NOT NULL
);

CREATE INDEX execution_failed_by_end ON millrace.execution (ended_at) INCLUDE (name, id)
  WHERE state IN ('failed', 'lost') AND parent_id IS NULL;
`,
);
