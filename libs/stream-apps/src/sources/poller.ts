import { setTimeout as sleep } from 'node:timers/promises';
import { withoutDialect } from '@millrace/schedules';
import { CronExpressionParser } from 'cron-parser';
import type { Options } from '../options.js';

const LONGEST_SLEEP_MS = 60_000;

export async function sleepUntil(time: number, stopping: AbortSignal): Promise<void> {
  do {
    const ms = Math.min(Math.max(time - Date.now(), 0), LONGEST_SLEEP_MS);
    await sleep(ms, null, { signal: stopping }).catch(() => null);
  } while (Date.now() < time && !stopping.aborted);
}

/** `due` is when the poll was meant to happen, and `round` tells apart those of one such time. */
type Poll = (due: number, round: number) => Promise<void>;

/** Reads `spring.integration.poller.*`. The result polls until it is stopped or a poll fails. */
export function poller(options: Options): (stopping: AbortSignal, poll: Poll) => Promise<void> {
  options.atMostOne('fixed-delay', 'fixed-rate', 'cron');
  const initialDelay = options.duration('initial-delay');
  const rounds = options.number('max-messages-per-poll', 1, 1_000_000);
  const next = schedule(options);
  const startsAtOnce = !options.has('cron');
  return async (stopping, poll) => {
    const start = Date.now() + initialDelay;
    for (let due = startsAtOnce ? start : next(start); !stopping.aborted; due = next(due)) {
      await sleepUntil(due, stopping);
      for (let round = 0; round < rounds && !stopping.aborted; round++) await poll(due, round);
    }
  };
}

/** Times that a slow poll has let pass are not made up for. */
function schedule(options: Options): (last: number) => number {
  if (options.has('cron')) {
    const after = (cron: string, time: number): number =>
      CronExpressionParser.parse(cron, { currentDate: time }).next().getTime();
    const cron = options.parsed('cron', 'six fields, such as "0 */5 * * * *"', (text) => {
      const plain = withoutDialect(text);
      return after(plain, Date.now()) ? plain : null;
    });
    return (last) => after(cron, Math.max(last, Date.now()));
  }
  if (options.has('fixed-rate')) {
    const rate = options.duration('fixed-rate');
    return (last) => Math.max(last + Math.max(rate, 1), Date.now());
  }
  const delay = options.has('fixed-delay') ? options.duration('fixed-delay') : 1000;
  return (last) => Math.max(last + 1, Date.now() + delay);
}
