import { sqlMigration } from './sql-migration.js';

export const Schedules = sqlMigration('Schedules1798848000007', '');
