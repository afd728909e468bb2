import { setFlagsFromString } from 'node:v8';
import { runInNewContext } from 'node:vm';

const SETTLE_MS = 2000;

/**
 * Loading the services grows V8's young generation, which it shrinks again only once it has work to
 * collect. An idle server would keep that memory, so this hands it back, in one short pause.
 */
export function releaseStartUpMemory(): void {
  setTimeout(() => {
    setFlagsFromString('--expose-gc');
    const collect = runInNewContext('gc') as NodeJS.GCFunction;
    collect({ type: 'major', execution: 'sync', flavor: 'last-resort' });
  }, SETTLE_MS).unref();
}
