import { MillraceError } from '@millrace/contracts';
import { type DataSource, MigrationExecutor, type QueryRunner } from 'typeorm';
import { BatchTables } from './batch-tables.js';
import { Catalog } from './catalog.js';
import { Dashboard } from './dashboard.js';
import { Executions } from './executions.js';
import { MessageQueue } from './message-queue.js';
import { Subscriptions } from './subscriptions.js';
import { Graphs } from './graphs.js';
import { Operations } from './operations.js';
import { Schedules } from './schedules.js';
import { Locks } from './locks.js';
import { Streams } from './streams.js';

export const migrations = [
  Catalog,
  Executions,
  MessageQueue,
  BatchTables,
  Subscriptions,
  Graphs,
  Schedules,
  Locks,
  Streams,
  Dashboard,
  Operations,
];

const OLDEST_POSTGRES = 14;

/** Brings the schema up to date, once, however many services start together. */
export async function migrate(orm: DataSource): Promise<void> {
  const runner = orm.createQueryRunner();
  try {
    await runner.startTransaction();
    await runner.query(`SELECT pg_advisory_xact_lock(hashtext('millrace migrations'))`);
    await prepareSchema(runner);
    const executor = new MigrationExecutor(orm, runner);
    await executor.executePendingMigrations();
    refuseNewerSchema((await executor.getExecutedMigrations()).length);
    await runner.commitTransaction();
  } finally {
    if (runner.isTransactionActive) await runner.rollbackTransaction();
    await runner.release();
  }
}

async function prepareSchema(runner: QueryRunner): Promise<void> {
  const [found] = (await runner.query(`
    SELECT current_setting('server_version_num')::int / 10000 AS major,
           to_regnamespace('millrace') IS NOT NULL AS ours,
           coalesce(to_regclass('public.task_execution'), to_regclass('public.batch_job_instance'))
             IS NOT NULL AS spring`)) as [{ major: number; ours: boolean; spring: boolean }];
  if (found.major < OLDEST_POSTGRES) {
    throw unusable(
      `The database runs PostgreSQL ${found.major}, and Millrace needs ${OLDEST_POSTGRES} or later.`,
      'Upgrade the server, or name another with --database-url.',
    );
  }
  if (found.ours) return;
  if (found.spring) {
    throw unusable(
      'The database already holds Spring Cloud Task or Spring Batch tables. Nothing was changed.',
      'Give Millrace a database of its own with --database-url.',
    );
  }
  await runner.query('CREATE SCHEMA millrace');
}

function refuseNewerSchema(executed: number): void {
  if (executed <= migrations.length) return;
  throw unusable('A newer Millrace has migrated this database.', 'Upgrade this installation.');
}

function unusable(message: string, remedy: string): MillraceError {
  return new MillraceError('DATABASE_UNUSABLE', { kind: 'conflict', message, remedy });
}
