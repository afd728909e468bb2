import { setTimeout as sleep } from 'node:timers/promises';
import { tryLockDirectory } from '@millrace/processes';

/** Does some work while no other caller does work under the same directory's lock. */
export async function exclusively<T>(directory: string, work: () => Promise<T>): Promise<T> {
  for (;;) {
    const lock = tryLockDirectory(directory);
    if ('release' in lock) return work().finally(lock.release);
    await sleep(20);
  }
}
