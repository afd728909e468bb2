import { sqlMigration } from './sql-migration.js';

export const Takeover = sqlMigration(
  'Takeover1798848000020',
  `
-- Has a row if this database was SCDF's.
CREATE TABLE millrace.takeover (
  only_row boolean PRIMARY KEY DEFAULT true CHECK (only_row),
  taken_at timestamptz NOT NULL DEFAULT now(),
  boot3_offset bigint NOT NULL
);
`,
);
