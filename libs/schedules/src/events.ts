import { randomUUID } from 'node:crypto';
import { SCHEDULE_EVENTS, type ScheduleEvent } from '@millrace/contracts';
import { addToOutbox, type Queryable, type StoredSchedule } from '@millrace/store';

export interface News extends Pick<ScheduleEvent, 'state' | 'reason'> {
  schedule: StoredSchedule;
  logicalTime: Date;
  executionId?: number | null;
}

/** Publishes what did not go to plan, if the transaction commits. */
export async function announce(tx: Queryable, news: News[]): Promise<void> {
  if (news.length === 0) return;
  await addToOutbox(
    tx,
    news.map(({ schedule, state, reason, logicalTime, executionId = null }) => {
      const event: ScheduleEvent = {
        eventId: randomUUID(),
        state,
        scheduleName: schedule.name,
        taskName: schedule.taskName,
        logicalTime: logicalTime.toISOString(),
        reason,
        executionId,
      };
      return { destination: SCHEDULE_EVENTS, key: schedule.name, body: JSON.stringify(event) };
    }),
  );
}
