import { describeError, type ScheduleSettings } from '@millrace/contracts';
import type { CronExpression } from 'cron-parser';
import { invalidExpression, withoutDialect } from './dialects.js';
import { TimeZone } from './time-zone.js';

const TIMETABLES_KEPT = 2000;
const STEPS_KEPT = 8;

export type Timing = Pick<ScheduleSettings, 'expression' | 'timeZone'>;

const known = new Map<string, Timetable>();

/**
 * The occurrences of a cron expression in a time zone.
 *
 * The library only matches readings of the wall clock here. Given the zone, it finds a time that
 * the clock jumps over only when its search starts before the jump, so a restart could lose it.
 */
export class Timetable {
  /** Schedules that are due together mostly share an expression, and ask it the same. */
  private readonly steps = new Map<number, Date>();

  private constructor(
    private readonly cron: CronExpression,
    readonly zone: TimeZone,
  ) {}

  /** Refuses, with the reason, an expression that is malformed, ambiguous or can never fire. */
  static async of({ expression, timeZone }: Timing): Promise<Timetable> {
    const key = JSON.stringify([expression, timeZone]);
    const found = known.get(key);
    if (found) return found;
    const timetable = new Timetable(await parse(expression), TimeZone.checked(timeZone));
    if (known.size >= TIMETABLES_KEPT) known.clear();
    known.set(key, timetable);
    return timetable;
  }

  after(time: Date): Date {
    return this.step(time.getTime(), 1);
  }

  before(time: Date): Date {
    return this.step(time.getTime(), -1);
  }

  /** The first occurrences after a time, as people and tasks are shown them. */
  preview(after: Date, count: number): string[] {
    let time = after;
    return Array.from({ length: count }, () => this.zone.format((time = this.after(time))));
  }

  private step(time: number, direction: 1 | -1): Date {
    const found = this.steps.get(time * direction);
    if (found) return found;
    let nearest = this.nearest(time, direction);
    // A jump of half an hour moves the times that it skips in among those that follow it.
    while (this.zone.offsetsAround(nearest).length > 1) {
      const between = this.nearest(nearest, direction === 1 ? -1 : 1);
      if ((between - time) * direction <= 0) break;
      nearest = between;
    }
    if (this.steps.size >= STEPS_KEPT) this.steps.clear();
    this.steps.set(time * direction, new Date(nearest));
    return new Date(nearest);
  }

  /** Near a clock change the nearest occurrence may lie on either side of it. */
  private nearest(time: number, direction: 1 | -1): number {
    return this.zone
      .offsetsAround(time)
      .flatMap((offset) => this.search(time, offset, direction))
      .reduce((a, b) => ((a - b) * direction < 0 ? a : b));
  }

  private search(time: number, offset: number, direction: 1 | -1): number[] {
    // As in Unix cron, only what runs every hour also runs in an hour that is repeated.
    const passes = this.cron.fields.hour.values.length === 24 ? 2 : 1;
    this.cron.reset(new Date(time + offset));
    for (;;) {
      const reading = direction === 1 ? this.cron.next() : this.cron.prev();
      const instants = this.zone
        .instantsOf(reading.getTime())
        .slice(0, passes)
        .filter((instant) => (instant - time) * direction > 0);
      if (instants.length > 0) return instants;
    }
  }
}

async function parse(expression: string): Promise<CronExpression> {
  const plain = withoutDialect(expression);
  const { CronExpressionParser } = await import('./cron-parser.js');
  let cron: CronExpression;
  try {
    cron = CronExpressionParser.parse(plain, { tz: 'UTC' });
  } catch (error) {
    const reason = describeError(error).replace(/^(Constraint|Validation) error, |\.$/g, '');
    throw /explicit day of month/.test(reason)
      ? neverFires(expression)
      : invalidExpression(expression, reason);
  }
  if (!cron.hasNext()) throw neverFires(expression);
  return cron;
}

function neverFires(expression: string): Error {
  return invalidExpression(
    expression,
    'it would never fire, because none of its months has that day',
    'For the last day of a month, write L.',
  );
}
