import { join } from 'node:path';
import { identify, type ProcessIdentity } from '@millrace/processes';
import { linesOf } from '../fixtures/lines.js';

/** What one process of a task wrote down about itself. */
export interface Start {
  executionId: number;
  attempt: number;
  pid: number;
  /** When the process began, by the kernel's count. */
  ticks: string;
  /** The occurrence, if a schedule launched it. */
  logicalTime?: string;
  /** What it was about to exit with. */
  code?: number;
  /** The years whose data another task was using, against its lock. */
  clashes: string[];
}

export function readJournal(folder: string): Start[] {
  const starts: Start[] = [];
  const latest = new Map<string, Start>();
  for (const line of linesOf(join(folder, 'journal'))) {
    const [what, id, attempt, value = '', ticks = '', logicalTime] = line.trim().split(' ');
    const key = `${id}-${attempt}`;
    const known = latest.get(key);
    if (what === 'end' && known) known.code = Number(value);
    if (what === 'clash') known?.clashes.push(value);
    if (what !== 'start') continue;
    const ids = { executionId: Number(id), attempt: Number(attempt), pid: Number(value) };
    const start = { ...ids, ticks, logicalTime, clashes: [] };
    starts.push(start);
    latest.set(key, start);
  }
  return starts;
}

/** Null once it has ended, even if another process has its id by now. */
export function processOf({ pid, ticks }: Start): ProcessIdentity | null {
  const identity = identify(pid);
  return identity?.started.startsWith(`${ticks}@`) ? identity : null;
}
