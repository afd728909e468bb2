import { sqlMigration } from './sql-migration.js';

export const Subscriptions = sqlMigration(
  'Subscriptions1798848000005',
  `
CREATE TABLE millrace.subscription (
  name text PRIMARY KEY,
  destination text NOT NULL,
  group_name text NOT NULL UNIQUE,
  task_names text[] NOT NULL,
  states text[] NOT NULL,
  action json NOT NULL,
  max_attempts integer NOT NULL,
  created_by text,
  created_at timestamptz NOT NULL DEFAULT now()
);

-- Groups on the broker that no subscription owns, which would otherwise fill for ever.
CREATE TABLE millrace.unused_group (
  group_name text PRIMARY KEY,
  destination text NOT NULL,
  delete_at timestamptz NOT NULL
);

-- Other features' groups, whose dead letters are listed and alerted on.
CREATE TABLE millrace.watched_group (
  destination text,
  group_name text,
  owner text NOT NULL,
  PRIMARY KEY (destination, group_name)
);

-- The groups that have been alerted on, and have not been below the threshold since.
CREATE TABLE millrace.dead_letter_alert (
  destination text,
  group_name text,
  PRIMARY KEY (destination, group_name)
);
`,
);
