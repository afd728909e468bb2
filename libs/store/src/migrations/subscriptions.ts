import { sqlMigration } from './sql-migration.js';

export const Subscriptions = sqlMigration('Subscriptions1798848000005', '');
