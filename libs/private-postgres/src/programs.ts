import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, realpathSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, dirname, isAbsolute, join } from 'node:path';
import { isRoot, programEnvironment, type Account } from './account.js';

export const oldestMajor = 14;

/** Where Debian, Red Hat, Alpine and Homebrew put the server's programs. `*` is the version. */
export const systemPlaces = [
  '/usr/lib/postgresql/*/bin',
  '/usr/pgsql-*/bin',
  '/usr/libexec/postgresql*',
  '/opt/homebrew/opt/postgresql*/bin',
  '/usr/local/opt/postgresql*/bin',
  '/home/linuxbrew/.linuxbrew/opt/postgresql*/bin',
];

/** Marks a conda environment whose installation was not cut short. */
export const installedMarker = 'millrace-installed';

export interface Wanted {
  /** Null for a new database, which any supported version can make. */
  major: number | null;
  account: Account;
  /** Folders to search after PATH. */
  places: string[];
}

export function pathFolders(): string[] {
  return (process.env['PATH'] ?? '').split(delimiter).filter(isAbsolute);
}

function isOpenToAll(folder: string): boolean {
  const mode = statSync(folder, { throwIfNoEntry: false })?.mode ?? 0o755;
  return (mode & 0o001) !== 0 && (folder === '/' || isOpenToAll(dirname(folder)));
}

/** Holds a conda environment for each major version, shared by all data directories. */
export function condaFolder(): string {
  const macOS = process.platform === 'darwin';
  const configured = process.env['XDG_CACHE_HOME'] ?? '';
  const cache = isAbsolute(configured)
    ? configured
    : join(homedir(), macOS ? 'Library/Caches' : '.cache');
  const own = join(cache, 'millrace/postgresql');
  // Conda builds absolute paths into its programs, and root's database runs as another user.
  if (!isRoot() || isOpenToAll(own)) return own;
  return join(macOS ? '/Library/Caches' : '/var/cache', 'millrace/postgresql');
}

/** The folders that match a place, newest version first. */
function expand(place: string): string[] {
  const [, parent, prefix = '', rest = ''] = /^(.*)\/([^/]*)\*(.*)$/.exec(place) ?? [];
  if (!parent) return [place];
  return (existsSync(parent) ? readdirSync(parent) : [])
    .filter((name) => name.startsWith(prefix))
    .sort((a, b) => b.localeCompare(a, 'en', { numeric: true }))
    .map((name) => join(parent, name, rest));
}

function* candidates(places: string[]): Generator<string> {
  yield* pathFolders();
  for (const place of places) yield* expand(place);
  yield* expand(`${condaFolder()}/*/bin`).filter((bin) =>
    existsSync(join(bin, '..', installedMarker)),
  );
}

/** Running it as the account also shows that the account can reach it and its libraries. */
function majorOf(bin: string, account: Account): number {
  const { stdout } = spawnSync(join(bin, 'postgres'), ['--version'], {
    ...account,
    cwd: '/',
    env: programEnvironment(),
    encoding: 'utf8',
  });
  return Number(/\(PostgreSQL\) (\d+)/.exec(stdout ?? '')?.[1]);
}

/** The folder that holds a fitting `postgres` and `initdb`. */
export function findPrograms({ major, account, places }: Wanted): string | null {
  for (const folder of candidates(places)) {
    if (!existsSync(join(folder, 'postgres'))) continue;
    const bin = dirname(realpathSync(join(folder, 'postgres')));
    if (!existsSync(join(bin, 'initdb'))) continue;
    const found = majorOf(bin, account);
    if (major === null ? found >= oldestMajor : found === major) return bin;
  }
  return null;
}
