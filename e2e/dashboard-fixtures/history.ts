import { query } from '@millrace/testing';

const NAMES = [
  'export-orders',
  'sync-crm',
  'refresh-prices',
  'send-invoices',
  'rebuild-index',
  'archive-logs',
];

/** Writes finished executions straight into the store, spread over the last days. One in 47 failed. */
export async function fillHistory(databaseUrl: string, count: number, days: number): Promise<void> {
  await query(
    databaseUrl,
    `INSERT INTO millrace.execution (id, kind, name, state, platform, created_at, started_at, ended_at, exit_code, reason)
     SELECT nextval('public.task_seq'), 'process', ($3::text[])[1 + n % cardinality($3)],
       CASE WHEN failed THEN 'failed' ELSE 'completed' END, 'default', at, at,
       at + (n * 37 % 50000) * interval '1 ms', failed::int, CASE WHEN failed THEN 'It exited with code 1.' END
     FROM generate_series(1, $1::int) n, LATERAL (SELECT n % 47 = 0 AS failed, (1 - n::float / $1) * $2 AS age) a,
       -- Some hours are busier than others.
       LATERAL (SELECT now() - interval '1 min' - (age + sin(age * 4 * pi()) / 20) * interval '1 day' AS at) t`,
    [count, days, NAMES],
  );
  await query(databaseUrl, 'VACUUM ANALYZE millrace.execution');
}
