import {
  MASK,
  maskArguments,
  maskProperties,
  mapValues,
  maskValue,
  type ScheduleSettings,
} from '@millrace/contracts';
import { parseDuration } from '@millrace/settings';
import { invalidSchedule } from './errors.js';
import { Timetable } from './timetable.js';

const LONGEST_NAME = 200;
const LONGEST_DURATION_MS = 3650 * 86_400_000;

/** Checks all that can be checked without knowing the task. */
export async function checkSchedule(name: string, settings: ScheduleSettings): Promise<void> {
  // These would not survive as a segment of the schedule's URL.
  if (/^(\.*|instances)$|\p{Cc}/u.test(name) || name.length > LONGEST_NAME)
    throw invalidSchedule(
      `A schedule cannot be named ${JSON.stringify(name.slice(0, 60))}.`,
      `Choose another name, of up to ${LONGEST_NAME} characters.`,
    );
  await Timetable.of(settings);
  checkDuration('catch-up window', settings.catchUpWindow);
  if (settings.overdueAfter !== null) checkDuration('overdue limit', settings.overdueAfter);
  const masked = [...Object.values(settings.properties), ...settings.arguments].find(
    (value) => value === MASK || value.endsWith(`=${MASK}`),
  );
  if (masked)
    throw invalidSchedule(
      `"${masked}" is how a hidden value is shown, and not the value.`,
      'Give the real value, or in a property a reference such as ${secret:NAME}.',
    );
}

function checkDuration(what: string, text: string): void {
  const ms = parseDuration(text);
  if (ms && ms <= LONGEST_DURATION_MS) return;
  throw invalidSchedule(
    `The ${what} "${text}" is not a duration of more than zero and at most ten years.`,
    'Write it as 90s, 45m, 6h or 7d.',
  );
}

export function maskedSettings(settings: ScheduleSettings): ScheduleSettings {
  return {
    ...settings,
    arguments: maskArguments(settings.arguments),
    properties: maskProperties(settings.properties),
  };
}

/** Applies a change. An editor sends back what it was shown, so a masked value keeps the real one. */
export function changedSettings(
  current: ScheduleSettings,
  change: Partial<ScheduleSettings>,
): ScheduleSettings {
  const given = Object.entries(change).filter(([, value]) => value !== undefined);
  const merged: ScheduleSettings = { ...current, ...Object.fromEntries(given) };
  const shownArguments: (string | null)[] = maskArguments(current.arguments);
  return {
    ...merged,
    properties: mapValues(merged.properties, (value, key) => {
      const stored = Object.hasOwn(current.properties, key) ? current.properties[key] : undefined;
      return stored !== undefined && value === maskValue(key, stored) ? stored : value;
    }),
    arguments: merged.arguments.map((argument) => {
      const index = shownArguments.indexOf(argument);
      if (index >= 0) shownArguments[index] = null;
      return current.arguments[index] ?? argument;
    }),
  };
}
