import { sqlMigration } from './sql-migration.js';

export const BatchTables = sqlMigration('BatchTables1798848000004', '');
