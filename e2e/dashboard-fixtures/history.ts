import { join } from 'node:path';
import { privatePostgresUrl } from '@millrace/private-postgres';
import { query, type TestServer } from '@millrace/testing';

export const NAMES = [
  'export-orders',
  'sync-crm',
  'refresh-prices',
  'send-invoices',
  'rebuild-index',
  'archive-logs',
];

export function privateDatabaseOf(server: TestServer): string {
  const url = privatePostgresUrl(join(server.dataDir, 'postgres'));
  if (!url) throw new Error('The server has no private database.');
  return url;
}

/**
 * Writes finished executions and their audit records straight into a server's private database,
 * spread over the last days. One in 47 failed. If a task has run, they get its plan, and so a real size.
 */
export async function fillHistory(server: TestServer, count: number, days: number): Promise<void> {
  const databaseUrl = privateDatabaseOf(server);
  await query(
    databaseUrl,
    `INSERT INTO millrace.execution (id, kind, name, state, platform, created_at, started_at, ended_at, exit_code, reason, plan, external_id)
     SELECT nextval('public.task_seq'), 'process', ($3::text[])[1 + n % cardinality($3)],
       CASE WHEN failed THEN 'failed' ELSE 'completed' END, 'default', at, at,
       at + (n * 37 % 50000) * interval '1 ms', failed::int, CASE WHEN failed THEN 'The task exited with code 1.' END,
       (SELECT plan FROM millrace.execution WHERE kind = 'process' LIMIT 1), md5(n::text)
     FROM generate_series(1, $1::int) n, LATERAL (SELECT n % 47 = 0 AS failed, (1 - n::float / $1) * $2 AS age) a,
       -- Some hours are busier than others.
       LATERAL (SELECT now() - interval '1 min' - (age + sin(age * 4 * pi()) / 20) * interval '1 day' AS at) t`,
    [count, days, NAMES],
  );
  await query(
    databaseUrl,
    `INSERT INTO millrace.audit_record (operation, action, subject, data, created_by, created_at)
     SELECT 'TASK', 'DEPLOY', name, '{}', 'scheduler', created_at FROM millrace.execution WHERE name = ANY($1)`,
    [NAMES],
  );
  await query(databaseUrl, 'VACUUM ANALYZE millrace.execution, millrace.audit_record');
}
