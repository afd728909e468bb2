import { sqlMigration } from './sql-migration.js';

export const Locks = sqlMigration('Locks1798848000008', '');
