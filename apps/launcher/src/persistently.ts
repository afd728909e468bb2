import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@millrace/contracts';
import type { Log } from '@millrace/service';

/** Repeats an idempotent step until it works. It rejects only when the launcher is closing. */
export async function persistently<T>(
  step: () => Promise<T>,
  { purpose, log, closing }: { purpose: string; log: Log; closing: AbortSignal },
): Promise<T> {
  for (let first = true; ; first = false) {
    try {
      return await step();
    } catch (error) {
      closing.throwIfAborted();
      if (first) log(`Cannot ${purpose}, and will keep trying: ${describeError(error)}`);
      await sleep(500, null, { signal: closing });
    }
  }
}
