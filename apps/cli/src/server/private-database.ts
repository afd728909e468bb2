import { startPrivatePostgres } from '@millrace/private-postgres';
import type { Settings } from '@millrace/settings';
import { filesOf } from '../data-directory.js';

/** Starts or adopts the private database, and returns its URL. */
export async function privateDatabase(
  { dataDir, installPostgres }: Settings,
  directory = filesOf(dataDir).postgres,
): Promise<string> {
  const install = installPostgres ? 'now' : process.stdin.isTTY ? 'ask' : 'never';
  return (await startPrivatePostgres({ directory, install, log: console.log })).url;
}
