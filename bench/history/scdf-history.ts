import { join } from 'node:path';
import { query, run } from '@millrace/testing';
import { NAMES } from '../../e2e/dashboard-fixtures/history.js';
import type { Bench } from '../bench.js';
import type { Scdf } from '../runners/scdf.js';
import { temporaryFolder } from '../servers.js';

const same = (table: string, columns: string): [string, string] => [
  `${table} (${columns})`,
  `SELECT ${columns} FROM ${table}`,
];
const RESULT = 'start_time, end_time, status, exit_code, exit_message, last_updated';

/** SCDF's tables, and where Millrace has their rows. */
const COPIES: [string, string][] = [
  [
    'task_execution (task_execution_id, start_time, end_time, last_updated, task_name, exit_code, error_message, external_execution_id)',
    'SELECT id, started_at, ended_at, ended_at, name, exit_code, reason, external_id FROM millrace.execution',
  ],
  same('task_task_batch', 'task_execution_id, job_execution_id'),
  same('batch_job_instance', 'job_instance_id, version, job_name, job_key'),
  same('batch_job_execution', `job_execution_id, version, job_instance_id, create_time, ${RESULT}`),
  same(
    'batch_job_execution_params',
    'job_execution_id, type_cd, key_name, string_val, long_val, identifying',
  ),
  same(
    'batch_step_execution',
    `step_execution_id, version, step_name, job_execution_id, commit_count, read_count, write_count, ${RESULT}`,
  ),
  [
    'audit_records (id, audit_operation, audit_action, correlation_id, created_by, created_on)',
    // Its codes for TASK and DEPLOY, with ids beyond those that it has used itself.
    `SELECT id + 1000000000, 400, 300, subject, created_by, created_at FROM millrace.audit_record WHERE action = 'DEPLOY'`,
  ],
];

/** SCDF 2.7 has none of these, and would scan a table for each row of a page. */
const INDEXES = [
  'task_execution (parent_execution_id)',
  'task_task_batch (task_execution_id)',
  'task_task_batch (job_execution_id)',
  'batch_job_execution (job_instance_id)',
  'batch_job_execution_params (job_execution_id)',
  'batch_step_execution (job_execution_id)',
];

/** Gives SCDF the history of a Millrace database, in place of the one that it had. */
export async function copyHistory(bench: Bench, from: string, scdf: Scdf): Promise<void> {
  const file = join(temporaryFolder(bench), 'rows');
  const tables = COPIES.map(([target]) => target.split(' ')[0]).join();
  await query(scdf.databaseUrl, `TRUNCATE ${tables} CASCADE`);
  for (const [target, rows] of COPIES) {
    await run('psql', ['-X', from, '-c', `\\copy (${rows}) TO '${file}'`]);
    // The rows come from a consistent store, so their foreign keys go unchecked.
    const unchecked = 'SET session_replication_role = replica';
    await run('psql', [
      '-X',
      scdf.databaseUrl,
      '-c',
      unchecked,
      '-c',
      `\\copy ${target} FROM '${file}'`,
    ]);
  }
  for (const statement of ['VACUUM ANALYZE', 'CHECKPOINT'])
    await query(scdf.databaseUrl, statement);
}

export async function prepareForHistory(bench: Bench, scdf: Scdf): Promise<void> {
  for (const name of NAMES)
    await scdf.ask('POST /tasks/definitions', { name, definition: 'nothing' });
  await query(scdf.databaseUrl, INDEXES.map((index) => `CREATE INDEX ON ${index}`).join(';'));
  bench.settings[scdf.name] += ' Indexes are added for its joins.';
}
