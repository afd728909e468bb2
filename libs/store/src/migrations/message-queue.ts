import { sqlMigration } from './sql-migration.js';

export const MessageQueue = sqlMigration('MessageQueue1798848000003', '');
