import type { FiringCause, OverlapPolicy } from '@millrace/contracts';
import { requestStop } from '@millrace/launch';
import { parseDuration } from '@millrace/settings';
import {
  addFirings,
  findOpenFirings,
  type NewFiring,
  type OpenFiring,
  type Queryable,
  settleFirings,
  type StoredSchedule,
} from '@millrace/store';
import { MOST_CAUGHT_UP } from './due.js';
import { announce, type News } from './events.js';

const LONGEST_QUEUE = 2 * MOST_CAUGHT_UP;
const REPLACED = 'A later firing replaced it.';

export interface Occurrence {
  time: Date;
  cause: FiringCause;
  /** Set when it is skipped whatever else is running. */
  skipReason?: string;
}

export interface Arrival {
  schedule: StoredSchedule;
  overlap: OverlapPolicy;
  occurrences: Occurrence[];
}

/**
 * Records a firing for each occurrence, waiting or skipped as the overlap policy decides, and
 * returns their ids. Call it within `changeSchedules`.
 */
export async function recordFirings(
  tx: Queryable,
  arrivals: Arrival[],
  by: string | null,
): Promise<number[]> {
  const open = new Map(arrivals.map(({ schedule }) => [schedule.id, [] as OpenFiring[]]));
  for (const firing of await findOpenFirings(tx, [...open.keys()]))
    open.get(firing.scheduleId)?.push(firing);

  const firings: NewFiring[] = [];
  const news: News[] = [];
  const replaced: OpenFiring[] = [];
  for (const arrival of arrivals) {
    const { schedule, overlap } = arrival;
    const earlier = open.get(schedule.id) ?? [];
    const added = decide(arrival, earlier);
    firings.push(...added);
    const skip = (logicalTime: Date, reason: string): void =>
      void news.push({ schedule, state: 'skipped', logicalTime, reason });
    if (overlap === 'replace' && added.some(({ state }) => state === 'waiting')) {
      replaced.push(...earlier);
      for (const each of earlier) if (each.executionId === null) skip(each.logicalTime, REPLACED);
    }
    for (const { logicalTime, reason } of added) if (reason) skip(logicalTime, reason);
  }

  const running = replaced.flatMap(({ executionId }) => executionId ?? []);
  if (running.length > 0) await requestStop(tx, running, by);
  await settleFirings(
    tx,
    replaced
      .filter(({ executionId }) => executionId === null)
      .map(({ id }) => ({ id, state: 'skipped', reason: REPLACED })),
  );
  const [ids] = await Promise.all([addFirings(tx, firings), announce(tx, news)]);
  return ids;
}

function decide({ schedule, overlap, occurrences }: Arrival, earlier: OpenFiring[]): NewFiring[] {
  const overdueMs = parseDuration(schedule.settings.overdueAfter ?? '');
  const running = earlier[0]?.executionId;
  let openCount = earlier.length;
  const overlapReason = (isLast: boolean): string | null => {
    if (overlap === 'skip' && openCount > 0)
      return `${running ? `Execution ${running}` : 'An earlier firing'} had not ended.`;
    if (overlap === 'queue' && openCount >= LONGEST_QUEUE)
      return `${LONGEST_QUEUE} earlier firings were waiting.`;
    return overlap === 'replace' && !isLast ? REPLACED : null;
  };

  return occurrences.map(({ time, cause, skipReason }, index) => {
    const reason = skipReason ?? overlapReason(index === occurrences.length - 1);
    if (!reason) openCount++;
    return {
      scheduleId: schedule.id,
      logicalTime: time,
      cause,
      state: reason ? 'skipped' : 'waiting',
      reason,
      concurrency: overlap === 'allow' ? null : 1,
      overdueAt: reason || overdueMs === null ? null : new Date(time.getTime() + overdueMs),
    };
  });
}
