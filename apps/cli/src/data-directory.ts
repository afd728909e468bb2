import { existsSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

/** Where a server leaves what other commands need to find. */
export function filesOf(
  dataDir: string,
): Record<'url' | 'postgres' | 'batchDatabaseUrl' | 'scratchDatabaseUrl' | 'cache', string> {
  return {
    url: join(dataDir, 'url'),
    postgres: join(dataDir, 'postgres'),
    batchDatabaseUrl: join(dataDir, 'batch-database-url'),
    scratchDatabaseUrl: join(dataDir, 'scratch-database-url'),
    cache: join(dataDir, 'cache'),
  };
}

/** The address of the gateway that last ran in the directory. */
export function recordedUrl(dataDir: string): string | undefined {
  const { url } = filesOf(dataDir);
  return existsSync(url) ? readFileSync(url, 'utf8').trim() : undefined;
}
