import { sqlMigration } from './sql-migration.js';

export const TaskType = sqlMigration(
  'TaskType1798848000200',
  `
-- The plan has it too, but each event would then have to parse the plan.
ALTER TABLE millrace.execution ADD COLUMN type text;
`,
);
