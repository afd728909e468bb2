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
import { Lists } from './lists.js';
import { Locks } from './locks.js';
import { Streams } from './streams.js';
import { Takeover } from './takeover.js';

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
  Takeover,
  Lists,
];

const OLDEST_POSTGRES = 14;

/** Brings the schema up to date, once, however many services start together. */
export function migrate(orm: DataSource): Promise<void> {
  return whileMigrating(orm, applyMigrations);
}

/** Runs work in one transaction, during which nobody else migrates. */
export async function whileMigrating<T>(
  orm: DataSource,
  work: (runner: QueryRunner) => Promise<T>,
): Promise<T> {
  const runner = orm.createQueryRunner();
  try {
    await runner.startTransaction();
    await runner.query(`SELECT pg_advisory_xact_lock(hashtext('millrace migrations'))`);
    const result = await work(runner);
    await runner.commitTransaction();
    return result;
  } finally {
    // A lost connection has rolled back by itself, and the first error is the one to report.
    if (runner.isTransactionActive) await runner.rollbackTransaction().catch(() => undefined);
    await runner.release();
  }
}

export async function applyMigrations(runner: QueryRunner): Promise<void> {
  await prepareSchema(runner);
  const executor = new MigrationExecutor(runner.dataSource, runner);
  await executor.executePendingMigrations();
  refuseNewerSchema((await executor.getExecutedMigrations()).length);
}

async function prepareSchema(runner: QueryRunner): Promise<void> {
  const [found] = (await runner.query(`
    SELECT current_setting('server_version_num')::int / 10000 AS major,
           to_regnamespace('millrace') IS NOT NULL AS ours,
           to_regclass('public.task_definitions') IS NOT NULL AS scdf,
           coalesce(to_regclass('public.task_execution'), to_regclass('public.batch_job_instance'))
             IS NOT NULL AS spring`)) as [
    { major: number; ours: boolean; scdf: boolean; spring: boolean },
  ];
  if (found.major < OLDEST_POSTGRES) {
    throw unusable(
      `The database runs PostgreSQL ${found.major}, and Millrace needs ${OLDEST_POSTGRES} or later.`,
      'Upgrade the server, or name another with --database-url.',
    );
  }
  if (found.ours) return;
  if (found.scdf) {
    throw unusable(
      "The database is Spring Cloud Data Flow's, and has not been taken over. Nothing was changed.",
      'See what a takeover would do with "millrace migrate scdf --dry-run", then run "millrace migrate scdf".',
    );
  }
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
