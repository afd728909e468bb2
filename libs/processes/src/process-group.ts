import { readFileSync } from 'node:fs';
import { errorCode } from '@millrace/contracts';
import type { ProcessIdentity } from './identity.js';
import { processTable } from './process-table.js';

const pollMs = 25;

/** Signals every process of a group. False when the group no longer exists. */
export function signalGroup(group: number, signal: NodeJS.Signals | 0): boolean {
  try {
    return process.kill(-group, signal);
  } catch (error) {
    return errorCode(error) !== 'ESRCH';
  }
}

/** The leader of a group that was started with a variable. Only Linux can tell. */
export function findGroupLeader(name: string, value: string): ProcessIdentity | null {
  const leader = processTable
    .all()
    .find(({ pid, group }) => pid === group && startedWith(pid, 'environ', `${name}=${value}`));
  return leader ? { pid: leader.pid, started: leader.started } : null;
}

/** The processes that were started with this very argument. Only Linux can tell. */
export function findByArgument(argument: string): ProcessIdentity[] {
  return processTable.all().filter(({ pid }) => startedWith(pid, 'cmdline', argument));
}

function startedWith(pid: number, list: 'environ' | 'cmdline', item: string): boolean {
  try {
    return readFileSync(`/proc/${pid}/${list}`, 'utf8').split('\0').includes(item);
  } catch {
    // It has just ended, or belongs to another user.
    return false;
  }
}

/** Settles once no process of the group runs. */
export async function whenGroupGone(group: number): Promise<void> {
  while (signalGroup(group, 0)) {
    // Zombies keep a group in being, for ever in a container whose first process reaps none.
    const member = processTable.all().find((entry) => entry.group === group);
    // A process forked during the scan may have been missed.
    if (!member) return void signalGroup(group, 'SIGKILL');
    while (processTable.find(member.pid)?.group === group) {
      await new Promise((resolve) => setTimeout(resolve, pollMs));
    }
  }
}
