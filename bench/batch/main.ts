// node tools/run.js bench/batch/main.ts [--rows N] [--runs N] [--no-spring] [--database-url URL]
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { startPrivatePostgres, stopPrivatePostgres } from '@millrace/private-postgres';
import { benchmarkBatch } from './batch-benchmark.js';

const { values } = parseArgs({
  options: {
    rows: { type: 'string', default: '1000000' },
    runs: { type: 'string', default: '3' },
    'no-spring': { type: 'boolean', default: false },
    'database-url': { type: 'string' },
  },
});

const directory = mkdtempSync(join(tmpdir(), 'millrace-bench-postgres-'));
try {
  const results = await benchmarkBatch({
    serverUrl:
      values['database-url'] ??
      (await startPrivatePostgres({ directory, install: 'ask', log: console.error })).url,
    rows: Number(values.rows),
    runs: Number(values.runs),
    spring: !values['no-spring'],
  });
  console.table(
    results.map(({ scenario, contender, rows, seconds, stepSeconds, peakMegabytes }) => ({
      scenario,
      contender,
      seconds: Number(seconds.toFixed(3)),
      ...(rows > 0 && { 'rows/s': Math.round(rows / seconds), 'peak MB': peakMegabytes }),
      ...(stepSeconds && { 'rows/s in the step': Math.round(rows / stepSeconds) }),
    })),
  );
} finally {
  await stopPrivatePostgres(directory);
  rmSync(directory, { recursive: true });
}
