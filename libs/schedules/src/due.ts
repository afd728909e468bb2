import type { ScheduleSettings } from '@millrace/contracts';
import { parseDuration } from '@millrace/settings';
import type { Timetable } from './timetable.js';

export const MOST_CAUGHT_UP = 1000;

export interface Due {
  /** Occurrences that passed during downtime and will not fire. */
  dropped?: { first: Date; last: Date };
  caughtUp: Date[];
  onTime: Date[];
  next: Date;
}

/** Sorts the occurrences from `first` up to `now`. Those before `missedBefore` fell in downtime. */
export function dueOccurrences(
  timetable: Timetable,
  { catchUp, catchUpWindow }: Pick<ScheduleSettings, 'catchUp' | 'catchUpWindow'>,
  { first, now, missedBefore }: Record<'first' | 'now' | 'missedBefore', Date>,
): Due {
  const onTime: Date[] = [];
  let next = first < missedBefore ? timetable.after(new Date(missedBefore.getTime() - 1)) : first;
  for (; next <= now; next = timetable.after(next)) onTime.push(next);
  if (first >= missedBefore) return { caughtUp: [], onTime, next };

  // It walks back from the end, so a long downtime costs no more than a short one.
  const wanted = { none: 0, latest: onTime.length > 0 ? 0 : 1, all: MOST_CAUGHT_UP }[catchUp];
  const oldest = Math.max(first.getTime(), now.getTime() - (parseDuration(catchUpWindow) ?? 0));
  const caughtUp: Date[] = [];
  let last = timetable.before(missedBefore);
  for (; caughtUp.length < wanted && last.getTime() >= oldest; last = timetable.before(last))
    caughtUp.unshift(last);
  return { dropped: last >= first ? { first, last } : undefined, caughtUp, onTime, next };
}
