import { mkdirSync, readdirSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { errorCode, MillraceError } from '@millrace/contracts';
import { identify, isAlive, type ProcessIdentity } from './identity.js';

// A lock is a folder that holds one empty file, named for its holder. Renaming a folder onto
// another succeeds only while that one is empty, and a stale holder is removed by its own name,
// so two processes that take over at the same moment cannot both win.
const lockName = 'lock';

export type Release = () => void;

function namesIn(lock: string): string[] {
  try {
    return readdirSync(lock);
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return [];
    throw error;
  }
}

function liveHolder(names: string[]): ProcessIdentity | null {
  for (const name of names) {
    const [, pid, started] = /^(\d+)-(.+)$/.exec(name) ?? [];
    if (started && isAlive({ pid: Number(pid), started })) return { pid: Number(pid), started };
  }
  return null;
}

/** The live process that holds a directory's lock. */
export function lockHolder(directory: string): ProcessIdentity | null {
  return liveHolder(namesIn(join(directory, lockName)));
}

/** Takes the lock, from a dead holder too, or says who has it. Creates a missing directory. */
export function tryLockDirectory(
  directory: string,
): { release: Release } | { holder: ProcessIdentity } {
  const lock = join(directory, lockName);
  const ownName = `${process.pid}-${identify(process.pid)?.started}`;
  const claim = `${lock}.${ownName}`;
  for (;;) {
    const names = namesIn(lock);
    const holder = liveHolder(names);
    if (holder) return { holder };
    for (const stale of names) rmSync(join(lock, stale), { force: true });
    try {
      mkdirSync(claim, { recursive: true, mode: 0o700 });
      writeFileSync(join(claim, ownName), '');
      renameSync(claim, lock);
      return { release: () => rmSync(join(lock, ownName), { force: true }) };
    } catch (error) {
      rmSync(claim, { recursive: true, force: true });
      if (errorCode(error) !== 'ENOTEMPTY' && errorCode(error) !== 'EEXIST') throw error;
    }
  }
}

/** Claims a data directory until it is released or this process ends, however it ends. */
export function lockDirectory(directory: string): Release {
  const result = tryLockDirectory(directory);
  if ('release' in result) return result.release;
  throw new MillraceError('DATA_DIRECTORY_IN_USE', {
    kind: 'conflict',
    message: `The data directory ${directory} is in use by process ${result.holder.pid}.`,
    remedy: `Stop it with "millrace down --data-dir ${directory}", or choose another --data-dir.`,
  });
}
