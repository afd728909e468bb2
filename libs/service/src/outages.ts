import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, MillraceError } from '@millrace/contracts';
import { isConnectionError } from '@millrace/store';
import type { Log } from './resources.js';

const RETRY_MS = 250;

/** Repeats an idempotent step of a service's start for as long as the database is out of reach. */
export async function throughOutages<T>(log: Log, step: () => Promise<T>): Promise<T> {
  for (let first = true; ; first = false) {
    try {
      return await step();
    } catch (error) {
      const isOurs = error instanceof MillraceError;
      if (!isConnectionError(isOurs ? error.cause : error)) throw error;
      const what = isOurs ? error.message : `PostgreSQL is away: ${describeError(error)}.`;
      if (first) log(`${what} Waiting for it.`);
      await sleep(RETRY_MS);
    }
  }
}
