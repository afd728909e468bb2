import {
  changeSchedules,
  type Database,
  findDueSchedules,
  markOverdueFirings,
  setNextOccurrences,
  type StoredSchedule,
} from '@millrace/store';
import { type Due, dueOccurrences } from './due.js';
import { announce } from './events.js';
import { type Arrival, type Occurrence, recordFirings } from './record-firings.js';
import type { TimeZone } from './time-zone.js';
import { Timetable } from './timetable.js';

const BATCH_SIZE = 1000;
/** A scheduler that is later than this was as good as down: suspended, or without its database. */
const LATE_MS = 60_000;
/** What came due just before this scheduler started, another may have been about to fire. */
const HANDOVER_MS = 1000;

/** Records the firings of a batch of due schedules, and moves those on, in one transaction. */
export function recordDueFirings(database: Database, upSince: Date): Promise<void> {
  return changeSchedules(database, async (tx, now) => {
    const missedBefore = new Date(
      Math.max(upSince.getTime() - HANDOVER_MS, now.getTime() - LATE_MS),
    );
    const arrivals: Arrival[] = [];
    const moved: StoredSchedule[] = [];
    let count = 0;
    for (const schedule of await findDueSchedules(tx, now, BATCH_SIZE)) {
      if (count >= BATCH_SIZE) break;
      const timetable = await Timetable.of(schedule.settings);
      const first = schedule.nextAt ?? now;
      const due = dueOccurrences(timetable, schedule.settings, { first, now, missedBefore });
      const arrival = arrivalOf(schedule, due, timetable.zone);
      arrivals.push(arrival);
      moved.push({ ...schedule, nextAt: due.next });
      count += arrival.occurrences.length;
    }
    if (arrivals.length === 0) return;
    await recordFirings(tx, arrivals, 'scheduler');
    await setNextOccurrences(tx, moved);
  });
}

function arrivalOf(schedule: StoredSchedule, due: Due, zone: TimeZone): Arrival {
  const { overlap, catchUp, catchUpWindow } = schedule.settings;
  const occurrences: Occurrence[] = [
    ...due.caughtUp.map((time) => ({ time, cause: 'catch-up' as const })),
    ...due.onTime.map((time) => ({ time, cause: 'schedule' as const })),
  ];
  if (due.dropped) {
    const { first, last } = due.dropped;
    const others = last > first ? `, nor at the occurrences up to ${zone.format(last)}` : '';
    const policy = catchUp === 'none' ? catchUp : `${catchUp} within ${catchUpWindow}`;
    const skipReason = `No scheduler was running at that time${others}. The catch-up policy is ${policy}.`;
    occurrences.unshift({ time: first, cause: 'schedule', skipReason });
  }
  // Catching up on all would mean nothing if they skipped or replaced each other.
  const inTurn = catchUp === 'all' && due.caughtUp.length > 0 && overlap !== 'allow';
  return { schedule, overlap: inTurn ? 'queue' : overlap, occurrences };
}

export function announceOverdueFirings(database: Database): Promise<void> {
  return changeSchedules(database, async (tx, now) => {
    const overdue = await markOverdueFirings(tx, now);
    await announce(
      tx,
      overdue.map(({ logicalTime, executionId, ...schedule }) => ({
        schedule,
        state: 'overdue',
        logicalTime,
        executionId,
        reason: `${executionId ? `Execution ${executionId} had not ended` : 'The run had not started'} by its deadline.`,
      })),
    );
  });
}
