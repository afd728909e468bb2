import type { FiringResource, ScheduleResource } from '@millrace/contracts';
import { maskedSettings } from '@millrace/schedules';
import type { FiringRecord, StoredSchedule } from '@millrace/store';

export function firingResource({ scheduleId, ...firing }: FiringRecord): FiringResource {
  return {
    ...firing,
    logicalTime: firing.logicalTime.toISOString(),
    createTime: firing.createTime.toISOString(),
  };
}

export function scheduleResource(
  { name, taskName, settings, nextAt }: StoredSchedule,
  lastFiring: FiringRecord | undefined,
): ScheduleResource {
  const shown = maskedSettings(settings);
  return {
    scheduleName: name,
    taskDefinitionName: taskName,
    scheduleProperties: {
      'spring.cloud.scheduler.cron.expression': settings.expression,
      ...shown.properties,
    },
    ...shown,
    paused: nextAt === null,
    nextFireTime: nextAt?.toISOString() ?? null,
    lastFiring: lastFiring ? firingResource(lastFiring) : null,
  };
}
