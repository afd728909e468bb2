import { spawn } from 'node:child_process';
import { existsSync, mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import { isRoot } from './account.js';
import { exclusively } from './exclusively.js';
import { condaFolder, installedMarker, pathFolders } from './programs.js';
import { succeeded } from './run.js';

const preferredMajor = 17;

export interface Installer {
  /** Completes the question "Install PostgreSQL …?". */
  how: string;
  install(): Promise<void>;
}

function onPath(name: string): string | undefined {
  return pathFolders()
    .map((folder) => join(folder, name))
    .find(existsSync);
}

function run(command: string, args: string[]): Promise<void> {
  const env = { ...process.env, DEBIAN_FRONTEND: 'noninteractive' };
  return succeeded(spawn(command, args, { env, stdio: ['ignore', 'pipe', 'pipe'] }));
}

/** Root's database runs as another user, who must be able to read what is installed. */
function readableByAll<T>(create: () => T): T {
  const previous = process.umask(0o022);
  try {
    return create();
  } finally {
    process.umask(previous);
  }
}

function conda(major: number | null): Installer | undefined {
  // A shell set up for conda often has it as a function, with its path in one of these variables.
  const { MAMBA_EXE, CONDA_EXE } = process.env;
  const program = [...['micromamba', 'mamba', 'conda'].map(onPath), MAMBA_EXE, CONDA_EXE].find(
    (path) => path && existsSync(path),
  );
  if (!program) return undefined;
  const version = major ?? preferredMajor;
  const prefix = join(condaFolder(), String(version));
  const channel = ['--override-channels', '--channel', 'conda-forge'];
  const args = ['create', '--yes', '--quiet', '--prefix', prefix, ...channel];
  return {
    how: `from conda-forge with ${basename(program)}, into ${prefix}`,
    install() {
      readableByAll(() => mkdirSync(dirname(prefix), { recursive: true }));
      return exclusively(dirname(prefix), async () => {
        if (existsSync(join(prefix, installedMarker))) return;
        rmSync(prefix, { recursive: true, force: true });
        await readableByAll(() => run(program, [...args, `postgresql=${version}`]));
        writeFileSync(join(prefix, installedMarker), '');
      });
    },
  };
}

function aptPackage(major: number | null): string {
  return major === null ? 'postgresql' : `postgresql-${major}`;
}

function apt(major: number | null): Installer | undefined {
  const program = onPath('apt-get');
  if (!program || !isRoot()) return undefined;
  // Without this setting the package creates a system-wide cluster and starts it at every boot.
  const setting = '/etc/postgresql-common/createcluster.d/millrace.conf';
  return {
    how: `with apt-get, as the package ${aptPackage(major)}`,
    async install() {
      readableByAll(() => {
        mkdirSync(dirname(setting), { recursive: true });
        writeFileSync(setting, 'create_main_cluster = false\n');
      });
      try {
        // One unreachable source fails the update, while the others may well have the package.
        await run(program, ['update']).catch(() => undefined);
        await run(program, ['install', '--yes', '--no-install-recommends', aptPackage(major)]);
      } finally {
        rmSync(setting, { force: true });
      }
    },
  };
}

function formula(major: number | null): string {
  return `postgresql@${major ?? preferredMajor}`;
}

function homebrew(major: number | null): Installer | undefined {
  const program = onPath('brew');
  if (!program || isRoot()) return undefined;
  return {
    how: `with Homebrew, as ${formula(major)}`,
    install: () => run(program, ['install', formula(major)]),
  };
}

/** The ways open to this user, the one that changes the machine least coming first. */
export function installers(major: number | null): Installer[] {
  return [conda(major), apt(major), homebrew(major)].filter((found) => found !== undefined);
}

/** The command with which a person installs the programs on this machine. */
export function installCommand(major: number | null): string {
  const sudo = isRoot() ? '' : 'sudo ';
  if (process.platform === 'darwin') return `brew install ${formula(major)}`;
  if (onPath('dnf')) return `${sudo}dnf install postgresql${major ?? ''}-server`;
  if (onPath('apk')) return `${sudo}apk add postgresql${major ?? ''}`;
  return `${sudo}apt-get install ${aptPackage(major)}`;
}
