// Starts the PostgreSQL that the tests share, unless MILLRACE_TEST_DATABASE_URL names one.
import { execFileSync } from 'node:child_process';
import { mkdtempSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';

export default function start() {
  if (process.env.MILLRACE_TEST_DATABASE_URL) return;
  const directory = mkdtempSync(join(tmpdir(), 'millrace-tests-'));
  const run = (action) =>
    execFileSync(
      process.execPath,
      ['tools/run.js', 'tools/test-database/main.ts', action, directory],
      {
        encoding: 'utf8',
        stdio: ['ignore', 'pipe', 'inherit'],
      },
    );
  process.env.MILLRACE_TEST_DATABASE_URL = run('start').trim();
  globalThis.stopTestDatabase = () => run('stop');
}
