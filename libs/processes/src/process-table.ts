import { spawnSync } from 'node:child_process';
import { closeSync, openSync, readdirSync, readFileSync, readSync } from 'node:fs';
import { errorCode } from '@millrace/contracts';

/** A live process. Zombies have no entry. */
interface ProcessEntry {
  pid: number;
  group: number;
  /** Tells this process from every other that had or will have its id, across reboots too. */
  started: string;
}

interface ProcessTable {
  find(pid: number): ProcessEntry | null;
  all(): ProcessEntry[];
}

const statBuffer = Buffer.alloc(1024);
let bootId: string | undefined;

function readStat(pid: number): string | null {
  let fd: number | undefined;
  try {
    fd = openSync(`/proc/${pid}/stat`, 'r');
    return statBuffer.toString('latin1', 0, readSync(fd, statBuffer));
  } catch (error) {
    // The last two are how a /proc mounted with hidepid answers for other users' processes.
    if (['ENOENT', 'ESRCH', 'EPERM', 'EACCES'].includes(errorCode(error) ?? '')) return null;
    throw error;
  } finally {
    if (fd !== undefined) closeSync(fd);
  }
}

const procTable: ProcessTable = {
  find(pid) {
    const stat = readStat(pid);
    if (!stat) return null;
    // The program's name comes first, and may hold spaces and brackets. See proc_pid_stat(5).
    const fields = stat.slice(stat.lastIndexOf(')') + 2).split(' ', 20);
    const { 0: state, 2: group, 17: threads, 19: startTicks } = fields;
    // A process whose first thread has ended shows as a zombie while its other threads run.
    if ((state === 'Z' || state === 'X') && Number(threads) <= 1) return null;
    bootId ??= readFileSync('/proc/sys/kernel/random/boot_id', 'latin1').trim();
    return { pid, group: Number(group), started: `${startTicks}@${bootId}` };
  },
  all: () =>
    readdirSync('/proc')
      .filter((name) => /^\d+$/.test(name))
      .flatMap((name) => procTable.find(Number(name)) ?? []),
};

function ps(selection: string[]): ProcessEntry[] {
  const columns = ['pid=', 'pgid=', 'state=', 'lstart='].flatMap((column) => ['-o', column]);
  const { stdout, error } = spawnSync('/bin/ps', [...selection, ...columns], {
    encoding: 'latin1',
    env: { LC_ALL: 'C', TZ: 'UTC' },
  });
  if (error) throw error;
  return stdout.split('\n').flatMap((line) => {
    const [pid, group, state, ...date] = line.trim().split(/\s+/);
    if (!state || state.startsWith('Z')) return [];
    return { pid: Number(pid), group: Number(group), started: date.join('_') };
  });
}

const psTable: ProcessTable = {
  find: (pid) => ps(['-p', String(pid)])[0] ?? null,
  all: () => ps(['-A']),
};

export const processTable = process.platform === 'linux' ? procTable : psTable;
