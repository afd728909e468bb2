import { PLATFORM_NAME_PROPERTY } from '@millrace/contracts';
import { type Caller, fillPlaceholders, type LaunchOrder } from '@millrace/launch';
import type { StoredSchedule } from '@millrace/store';
import { Timetable } from './timetable.js';

/** The launch that a schedule makes for one logical time. */
export async function launchOrder(
  { name, taskName, settings }: Pick<StoredSchedule, 'name' | 'taskName' | 'settings'>,
  logicalTime: Date,
  caller: Caller,
): Promise<LaunchOrder> {
  const timetable = await Timetable.of(settings);
  const time = timetable.zone.format(logicalTime);
  const previous = timetable.zone.format(timetable.before(logicalTime));
  const placeholders = {
    'schedule.name': name,
    'schedule.time': time,
    'schedule.date': time.slice(0, 10),
    'schedule.previous-time': previous,
    'schedule.previous-date': previous.slice(0, 10),
  };
  return {
    request: {
      name: taskName,
      args: settings.arguments.map((argument) => fillPlaceholders(argument, placeholders)),
      deploymentProps: {
        ...settings.properties,
        ...(settings.version && { [`version.${taskName}`]: settings.version }),
        ...(settings.platform && { [PLATFORM_NAME_PROPERTY]: settings.platform }),
      },
      correlationId: `schedule:${name}`,
      whenFull: 'queue',
    },
    caller,
    placeholders,
    env: { MILLRACE_LOGICAL_TIME: time, MILLRACE_SCHEDULE_NAME: name },
  };
}
