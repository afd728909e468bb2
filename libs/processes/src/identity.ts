import { errorCode } from '@millrace/contracts';
import { processTable } from './process-table.js';

/** Names one process for ever, where a bare id is soon given to another. It is plain JSON. */
export interface ProcessIdentity {
  pid: number;
  started: string;
}

/** Null when no such process runs. A zombie counts as gone. */
export function identify(pid: number): ProcessIdentity | null {
  const entry = processTable.find(pid);
  return entry && { pid, started: entry.started };
}

export function isAlive({ pid, started }: ProcessIdentity): boolean {
  return identify(pid)?.started === started;
}

/** Signals the process unless it is gone. */
export function signalProcess(identity: ProcessIdentity, signal: NodeJS.Signals): void {
  try {
    if (isAlive(identity)) process.kill(identity.pid, signal);
  } catch (error) {
    if (errorCode(error) !== 'ESRCH') throw error;
  }
}

/** Settles once the process is gone. Unlike an `exit` event, it works for any process. */
export async function whenGone(identity: ProcessIdentity, pollMs = 10): Promise<void> {
  while (isAlive(identity)) await new Promise((resolve) => setTimeout(resolve, pollMs));
}
