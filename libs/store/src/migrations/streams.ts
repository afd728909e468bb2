import { sqlMigration } from './sql-migration.js';

export const Streams = sqlMigration('Streams1798848000009', '');
