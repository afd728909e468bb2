import { errorCode } from '@millrace/contracts';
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
