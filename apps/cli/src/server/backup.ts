import { spawn } from 'node:child_process';
import { once } from 'node:events';
import {
  createReadStream,
  createWriteStream,
  existsSync,
  mkdirSync,
  renameSync,
  rmSync,
} from 'node:fs';
import { join } from 'node:path';
import type { Readable, Writable } from 'node:stream';
import { text } from 'node:stream/consumers';
import { pipeline } from 'node:stream/promises';
import { createGunzip, createGzip } from 'node:zlib';
import { describeError, MillraceError } from '@millrace/contracts';
import {
  hasPrivatePostgres,
  privatePostgresUrl,
  programsFor,
  stopPrivatePostgres,
} from '@millrace/private-postgres';
import { lockDirectory } from '@millrace/processes';
import type { Settings } from '@millrace/settings';
import { filesOf } from '../data-directory.js';
import { privateDatabase } from './private-database.js';

const HEADER = '-- A backup of Millrace. Restore it with "millrace restore".\n';
const TASK_ROLE = `SELECT format('CREATE ROLE %I LOGIN PASSWORD %L;', rolname, task_role_password)
  FROM pg_roles, millrace.installation WHERE rolname = 'millrace_task_' || left(id::text, 8)`;

/** One compressed SQL script, which any later PostgreSQL can read. */
export async function backup(settings: Settings, file: string): Promise<void> {
  const { postgres } = filesOf(settings.dataDir);
  if (settings.databaseUrl || !hasPrivatePostgres(postgres)) {
    throw refusal(
      `${settings.dataDir} has no private database in use.`,
      'Check --data-dir. Back up a server of your own with pg_dump.',
    );
  }
  if (existsSync(file)) throw refusal(`${file} already exists.`, 'Name a new file.');
  const wasRunning = privatePostgresUrl(postgres) !== null;
  // Keeps a server from adopting the database while it is up only for this.
  const unlock = wasRunning ? undefined : lockDirectory(settings.dataDir);
  const draft = `${file}.partial`;
  try {
    const url = await privateDatabase(settings);
    async function* script(): AsyncGenerator<string | Buffer> {
      yield HEADER;
      for (const [program, ...args] of [
        ['psql', '-XAtc', TASK_ROLE],
        ['pg_dump'],
        ['pg_dump', '--create', 'scratch'],
      ] as const) {
        const { stdout, succeeded } = runClient(postgres, url, program, args);
        yield* stdout;
        await succeeded;
      }
    }
    await pipeline(script, createGzip(), createWriteStream(draft, { mode: 0o600, flush: true }));
    renameSync(draft, file);
    console.log(`Wrote ${file}. It holds the passwords in your definitions, so keep it safe.`);
  } finally {
    rmSync(draft, { force: true });
    if (!wasRunning) await stopPrivatePostgres(postgres);
    unlock?.();
  }
}

/** Fills a new cluster beside the old one, which is touched only once that has worked. */
export async function restore(settings: Settings, file: string, force: boolean): Promise<void> {
  const { postgres } = filesOf(settings.dataDir);
  await checkIsBackup(file);
  mkdirSync(settings.dataDir, { recursive: true, mode: 0o700 });
  const unlock = lockDirectory(settings.dataDir);
  const draft = `${postgres}-restoring`;
  const discardDraft = async (): Promise<void> => {
    await stopPrivatePostgres(draft);
    rmSync(draft, { recursive: true, force: true });
  };
  try {
    if (privatePostgresUrl(postgres))
      throw refusal('The database is running.', 'Stop it first, with "millrace down".');
    if (existsSync(postgres) && !force)
      throw refusal(
        `${settings.dataDir} already has a database.`,
        'Add --force to set it aside, or choose another --data-dir.',
      );
    await discardDraft();
    const { stdin, stdout, succeeded } = runClient(
      draft,
      await privateDatabase(settings, draft),
      'psql',
      ['-Xq', '--set=ON_ERROR_STOP=1'],
    );
    stdout.resume();
    const fed = pipeline(createReadStream(file), createGunzip(), stdin).then(
      () => null,
      describeError,
    );
    await succeeded;
    if (await fed)
      throw refusal(
        `${file} is damaged: ${await fed}. Nothing was changed.`,
        'Use another backup.',
      );
    await stopPrivatePostgres(draft);

    const former = `${postgres}-before-${Date.now()}`;
    if (existsSync(postgres)) renameSync(postgres, former);
    renameSync(draft, postgres);
    console.log(
      `Restored ${file}.${existsSync(former) ? ` The former database is in ${former}.` : ''} Start with "millrace up".`,
    );
  } finally {
    await discardDraft();
    unlock();
  }
}

async function checkIsBackup(file: string): Promise<void> {
  let start = '';
  try {
    await pipeline(
      createReadStream(file),
      createGunzip(),
      async (chunks: AsyncIterable<Buffer>) => {
        for await (const chunk of chunks)
          if (start.length < HEADER.length) start += chunk.toString();
      },
    );
  } catch (error) {
    throw refusal(
      `Cannot read ${file}: ${describeError(error)}.`,
      'Name a whole file that "millrace backup" wrote.',
    );
  }
  if (!start.startsWith(HEADER))
    throw refusal(
      `${file} is not a backup of Millrace.`,
      'Name a file that "millrace backup" wrote.',
    );
}

/** The login goes by variables, which other users of the machine cannot see. */
function runClient(
  directory: string,
  url: string,
  program: string,
  args: readonly string[],
): { stdin: Writable; stdout: Readable; succeeded: Promise<void> } {
  const { hostname, port, username, password, pathname } = new URL(url);
  const env = {
    PGHOST: hostname,
    PGPORT: port,
    PGUSER: username,
    PGPASSWORD: decodeURIComponent(password),
    PGDATABASE: pathname.slice(1),
  };
  const child = spawn(join(programsFor(directory) ?? '', program), args, { env });
  const succeeded = Promise.all([once(child, 'close'), text(child.stderr)]).then(
    ([[code], said]) => {
      if (code !== 0) throw refusal(`${program} failed: ${said.trim()}`, 'Nothing was changed.');
    },
  );
  // It is awaited only after the output has been read.
  succeeded.catch(() => undefined);
  return { stdin: child.stdin, stdout: child.stdout, succeeded };
}

function refusal(message: string, remedy: string): MillraceError {
  return new MillraceError('BACKUP_FAILED', { kind: 'conflict', message, remedy });
}
