import { z } from 'zod';
import { invalidSchedule } from './errors.js';
import type { TimeZone } from './time-zone.js';
import type { Timetable } from './timetable.js';

const LARGEST_BACKFILL = 10_000;
const DAY_MS = 86_400_000;

/** The occurrences from one date or time to another, both included, that have passed. */
export function occurrencesToBackfill(
  timetable: Timetable,
  range: { from: string; to: string },
  now: Date,
): Date[] {
  const from = boundary(range.from, 'start', timetable.zone);
  const to = Math.min(boundary(range.to, 'end', timetable.zone), now.getTime());
  const times: Date[] = [];
  let time = timetable.after(new Date(from - 1));
  for (; time.getTime() <= to; time = timetable.after(time)) {
    if (times.push(time) > LARGEST_BACKFILL)
      throw invalidSchedule(
        `From ${range.from} to ${range.to} there are more than ${LARGEST_BACKFILL} occurrences.`,
        'Backfill a shorter range at a time.',
      );
  }
  if (times.length > 0) return times;
  throw invalidSchedule(
    `From ${range.from} to ${range.to} the schedule has no occurrence that has passed.`,
    'Give the earlier date first. Both ends are included.',
  );
}

function boundary(given: string, side: 'start' | 'end', zone: TimeZone): number {
  const text = given.trim().replace(/^(.{10}) /, '$1T');
  if (z.iso.date().safeParse(text).success) {
    const midnight = Date.parse(text);
    return side === 'start'
      ? zone.instantsOf(midnight)[0]
      : zone.instantsOf(midnight + DAY_MS)[0] - 1;
  }
  const withSeconds = text.replace(/(T\d\d:\d\d)(?!:)/, '$1:00');
  if (z.iso.datetime({ offset: true }).safeParse(withSeconds).success) return Date.parse(text);
  if (z.iso.datetime().safeParse(`${withSeconds}Z`).success)
    return zone.instantsOf(Date.parse(`${text}Z`))[0];
  throw invalidSchedule(
    `"${given.slice(0, 60)}" is not a date or a time.`,
    'Write it as 2027-01-31, "2027-01-31 02:30" or 2027-01-31T02:30:00+01:00.',
  );
}
