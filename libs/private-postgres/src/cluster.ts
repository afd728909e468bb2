import { lstatSync, mkdtempSync, readdirSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { basename, join } from 'node:path';
import { describeError, MillraceError } from '@millrace/contracts';
import { handOver, spawnOnCluster, type Account } from './account.js';
import { createConnection, database, superuser } from './connection.js';
import { readIfPresent, renameDurably, type Files } from './files.js';
import { succeeded } from './run.js';

/** Null until the cluster has been created. */
export function clusterMajor(files: Files): number | null {
  const version = readIfPresent(join(files.cluster, 'PG_VERSION'));
  if (Number(version) > 0) return Number(version);
  if (!lstatSync(files.cluster, { throwIfNoEntry: false })) return null;
  throw new MillraceError('PRIVATE_DATABASE_DAMAGED', {
    kind: 'unavailable',
    message: `The private database in ${files.cluster} has no readable PG_VERSION file.`,
    remedy: 'Restore the data directory from a backup, or move that folder away to start empty.',
  });
}

async function removeDrafts(root: string, prefix: string): Promise<void> {
  const drafts = readdirSync(root).filter((name) => name.startsWith(basename(prefix)));
  // An initdb whose caller was killed may still be writing; it fails once its files go.
  const options = { recursive: true, force: true, maxRetries: 10 };
  await Promise.all(drafts.map((name) => rm(join(root, name), options)));
}

/** Builds the cluster under another name, so that a kill at any point leaves nothing half made. */
export async function createCluster(files: Files, bin: string, account: Account): Promise<void> {
  const draftPrefix = `${files.cluster}.draft-`;
  await removeDrafts(files.root, draftPrefix);
  const { password } = await createConnection(files);
  const draft = mkdtempSync(draftPrefix);
  handOver(draft, account);

  function run(program: string, args: string[], input = ''): Promise<void> {
    const options = { cluster: draft, account, output: 'pipe' } as const;
    const child = spawnOnCluster([join(bin, program), ...args], options);
    child.stdin?.end(input);
    return succeeded(child);
  }

  try {
    await run('initdb', [
      `--username=${superuser}`,
      '--auth-local=reject',
      '--auth-host=scram-sha-256',
      '--encoding=UTF8',
      // Byte order never changes with the system's libraries, which would corrupt indexes.
      '--locale=C',
      `--lc-ctype=${process.platform === 'darwin' ? 'en_US.UTF-8' : 'C.UTF-8'}`,
    ]);
    await run(
      'postgres',
      ['--single', '--exit_on_error=on', '--log_min_error_statement=panic', 'postgres'],
      `ALTER ROLE ${superuser} PASSWORD '${password}'\nCREATE DATABASE ${database}\n`,
    );
    renameDurably(draft, files.cluster);
  } catch (cause) {
    await removeDrafts(files.root, draftPrefix);
    throw new MillraceError('PRIVATE_DATABASE_NOT_CREATED', {
      kind: 'unavailable',
      message: `The private database could not be created in ${files.root}: ${describeError(cause)}`,
      remedy: 'Correct that and start again, or choose another --data-dir.',
      cause,
    });
  }
}
