import { spawn, spawnSync, type ChildProcess } from 'node:child_process';
import { closeSync, openSync, statSync } from 'node:fs';
import { MillraceError } from '@millrace/contracts';

/** Whom PostgreSQL runs as. It refuses root; for anyone else this is empty, meaning themselves. */
export interface Account {
  uid?: number;
  gid?: number;
}

export function isRoot(): boolean {
  return process.geteuid?.() === 0;
}

export function accountFor(cluster: string): Account {
  if (!isRoot()) return {};
  const owner = statSync(cluster, { throwIfNoEntry: false });
  if (owner?.uid) return { uid: owner.uid, gid: owner.gid };
  for (const name of ['postgres', 'nobody']) {
    const id = (flag: string): number => Number(spawnSync('/usr/bin/id', [flag, name]).stdout);
    const uid = id('-u');
    if (uid > 0) return { uid, gid: id('-g') };
  }
  throw new MillraceError('NO_DATABASE_ACCOUNT', {
    kind: 'unavailable',
    message: 'PostgreSQL does not run as root, and there is no user "postgres" or "nobody".',
    remedy: 'Run "useradd --system postgres", or run Millrace as an ordinary user.',
  });
}

/** Gives the account a cluster that root has created, or restored from a backup. */
export function handOver(cluster: string, { uid, gid }: Account): void {
  if (uid === undefined || statSync(cluster).uid === uid) return;
  spawnSync('chown', ['-R', `${uid}:${gid}`, cluster], { env: programEnvironment() });
}

/** None of the user's PG* variables or locale settings may reach PostgreSQL's programs. */
export function programEnvironment(): NodeJS.ProcessEnv {
  const { LD_LIBRARY_PATH } = process.env;
  return { PATH: '/usr/bin:/bin:/usr/sbin', LC_ALL: 'C', TZ: 'UTC', LD_LIBRARY_PATH };
}

/** Runs a program on a cluster as the account, with its stdin a pipe. */
export function spawnOnCluster(
  [command, ...args]: [string, ...string[]],
  options: { cluster: string; account: Account; output: number | 'pipe'; detached?: boolean },
): ChildProcess {
  const { cluster, account, output, detached } = options;
  // An open descriptor lets the account reach a cluster below a closed directory, such as /root.
  const byDescriptor = account.uid !== undefined && process.platform === 'linux';
  const descriptor = openSync(cluster, 'r');
  try {
    const child = spawn(command, args, {
      ...account,
      detached,
      cwd: '/',
      env: { ...programEnvironment(), PGDATA: byDescriptor ? '/proc/self/fd/3' : cluster },
      stdio: ['pipe', output, output, descriptor],
    });
    // A program that ends before reading its input reports why through its exit status.
    child.stdin?.on('error', () => undefined);
    return child;
  } finally {
    closeSync(descriptor);
  }
}
