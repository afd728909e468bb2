import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { signalProcess, whenGone } from '@millrace/processes';
import { accountFor } from './account.js';
import { clusterMajor, createCluster } from './cluster.js';
import { readConnection, urlOf } from './connection.js';
import { exclusively } from './exclusively.js';
import { filesIn, type Files } from './files.js';
import { obtainPrograms, type InstallPolicy } from './install.js';
import { findPrograms, systemPlaces } from './programs.js';
import { adopt, runningServer, startServer } from './server.js';

const slowStartMs = 3000;

export interface PrivatePostgresOptions {
  /** A directory for the database alone. It is created if it is missing. */
  directory: string;
  install: InstallPolicy;
  /** Told of steps that take a while. */
  log(message: string): void;
  /** Replaces the system's folders that are searched for PostgreSQL's programs after PATH. */
  places?: string[];
}

async function adoptOrStart(files: Files, options: PrivatePostgresOptions): Promise<void> {
  const { install, log, places = systemPlaces } = options;
  async function patiently<T>(start: Promise<T>): Promise<T> {
    const note = `Waiting for the private database, which may be recovering. See ${files.log}.`;
    const timer = setTimeout(log, slowStartMs, note);
    return start.finally(() => clearTimeout(timer));
  }

  const running = runningServer(files);
  if (running && (await patiently(adopt(files, running, urlOf(readConnection(files)))))) return;

  const major = clusterMajor(files);
  const bin = await obtainPrograms(
    { major, account: accountFor(files.cluster), places },
    install,
    log,
  );
  // Installing may have added the user "postgres".
  const account = accountFor(files.cluster);
  if (major === null) {
    log(`Creating the private database in ${files.root}.`);
    await createCluster(files, bin, account);
  }
  await patiently(startServer(files, { bin, account, port: readConnection(files).port }));
}

/**
 * Returns a superuser's URL once the directory's PostgreSQL accepts connections, having created,
 * started or adopted it. It outlives the caller, until `stopPrivatePostgres`.
 */
export async function startPrivatePostgres(
  options: PrivatePostgresOptions,
): Promise<{ url: string }> {
  const files = filesIn(options.directory);
  mkdirSync(files.root, { recursive: true, mode: 0o700 });
  await exclusively(join(files.root, 'starting'), () => adoptOrStart(files, options));
  return { url: urlOf(readConnection(files)) };
}

/** Shuts the server down cleanly and waits for that. False when it was not running. */
export async function stopPrivatePostgres(directory: string): Promise<boolean> {
  const server = runningServer(filesIn(directory));
  if (!server) return false;
  // SIGINT asks for the "fast" shutdown, which ends open sessions instead of waiting for them.
  signalProcess(server, 'SIGINT');
  await whenGone(server);
  return true;
}

/** Null when the directory's server is not running. */
export function privatePostgresUrl(directory: string): string | null {
  const files = filesIn(directory);
  return runningServer(files) && urlOf(readConnection(files));
}

export function hasPrivatePostgres(directory: string): boolean {
  return clusterMajor(filesIn(directory)) !== null;
}

/** The folder with the programs of the directory's major version, or of any if it has no cluster yet. */
export function programsFor(directory: string): string | null {
  const files = filesIn(directory);
  return findPrograms({
    major: clusterMajor(files),
    account: accountFor(files.cluster),
    places: systemPlaces,
  });
}
