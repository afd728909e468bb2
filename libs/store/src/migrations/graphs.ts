import { sqlMigration } from './sql-migration.js';

export const Graphs = sqlMigration('Graphs1798848000006', '');
