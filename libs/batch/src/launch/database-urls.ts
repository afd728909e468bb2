import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { MillraceError } from '@millrace/contracts';

export function storeUrl(): string {
  const { MILLRACE_BATCH_DATABASE_URL, MILLRACE_DATABASE_URL } = process.env;
  const url = MILLRACE_BATCH_DATABASE_URL || MILLRACE_DATABASE_URL || fromDataDirectory('batch');
  if (url) return url;
  throw new MillraceError('NO_JOB_STORE', {
    kind: 'unavailable',
    message: "This job has nowhere to keep its record: Millrace's database was not found.",
    remedy:
      'Start "millrace up", or set MILLRACE_DATA_DIR or MILLRACE_DATABASE_URL. ' +
      'If Millrace launched this job, launch it with deployer.<app>.batch=true.',
  });
}

/** The scratch database of Millrace's private PostgreSQL, if that is in use. */
export function scratchDatabaseUrl(): string | undefined {
  const { MILLRACE_SCRATCH_DATABASE_URL, MILLRACE_EXECUTION_ID } = process.env;
  if (MILLRACE_SCRATCH_DATABASE_URL || MILLRACE_EXECUTION_ID) return MILLRACE_SCRATCH_DATABASE_URL;
  return fromDataDirectory('scratch');
}

function fromDataDirectory(database: string): string | undefined {
  const directory = process.env.MILLRACE_DATA_DIR || '~/.millrace';
  const file = join(directory.replace(/^~(?=\/|$)/, homedir()), `${database}-database-url`);
  return existsSync(file) ? readFileSync(file, 'utf8').trim() : undefined;
}
