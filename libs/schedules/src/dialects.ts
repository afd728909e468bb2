// Unix cron, Spring and Quartz share a syntax but not its meaning. What they read differently is refused.
import type { MillraceError } from '@millrace/contracts';
import { invalidSchedule } from './errors.js';

const MACROS = ['@hourly', '@daily', '@midnight', '@weekly', '@monthly', '@yearly', '@annually'];
const WEEKDAYS = ['SUN', 'MON', 'TUE', 'WED', 'THU', 'FRI', 'SAT', 'SUN'];
const WEEKDAY_NUMBER = /(?<![#/\d])\d+/g;
const FIELDS_HELP =
  'Write minute, hour, day of month, month and weekday, as in "30 2 * * MON-FRI", with seconds in front if you need them.';

export function invalidExpression(
  expression: string,
  reason: string,
  remedy = FIELDS_HELP,
): MillraceError {
  return invalidSchedule(
    `The cron expression "${expression.slice(0, 100)}" cannot be used: ${reason}.`,
    remedy,
    'INVALID_CRON_EXPRESSION',
  );
}

/** The expression as six fields in which Sunday is 0, or as a macro such as `@daily`. */
export function withoutDialect(expression: string): string {
  const text = expression.trim();
  const refuse = (reason: string, remedy?: string): never => {
    throw invalidExpression(text, reason, remedy);
  };

  if (text.startsWith('@')) {
    if (MACROS.includes(text.toLowerCase())) return text.toLowerCase();
    refuse('it is not a macro', `Use one of ${MACROS.join(', ')}.`);
  }

  const given = text.toUpperCase().split(/\s+/).filter(Boolean);
  if (given.length < 5 || given.length > 7) refuse(`it has ${given.length} fields`);
  const fields = given.length === 5 ? ['0', ...given] : given;
  const [second, minute, hour, day = '', month, weekday = '', year = '*'] = fields;
  if (year !== '*') refuse(`a schedule cannot be limited to the year ${year}`, 'Write * there.');
  if ([second, minute, hour, month].some((field) => field?.includes('?')))
    refuse('"?" stands only for the day of the month or the weekday');
  if (fields.some((field) => /(^|,)H/.test(field))) refuse('"H" does not name a time');
  if (/\dW|L-/.test(day))
    refuse(`"${day}" is not supported as a day of the month`, 'L and LW are.');

  const isUnix = given.length === 5 && !text.includes('?');
  if (!isUnix && isRestricted(day) && isRestricted(weekday))
    refuse(
      'it is ambiguous, as Unix cron fires when the day of the month or the weekday matches, and Spring only when both do',
      'Write ? for one of them. For the first Monday of a month, write MON#1.',
    );
  if (!isUnix && weekday.includes('/'))
    refuse('a step through the weekdays is ambiguous', 'List the days, as in MON,WED,FRI.');

  // Only Quartz has a field for the year, and it has no weekday 0.
  const numbers = (weekday.match(WEEKDAY_NUMBER) ?? []).map(Number);
  const mayBeQuartz = numbers.length > 0 && numbers.every((each) => each >= 1 && each <= 7);
  if (mayBeQuartz && given.length < 7 && day === '?')
    refuse(
      `the weekday "${weekday}" is ambiguous, as it means ${named(weekday, 1)} in Quartz and ${named(weekday, 0)} in Unix cron and Spring`,
      'Write the one that you mean in place of the number.',
    );
  const days = mayBeQuartz && given.length === 7 ? named(weekday, 1) : weekday;
  return [second, minute, hour, day, month, days].join(' ');
}

function isRestricted(field: string): boolean {
  return field !== '*' && field !== '?';
}

function named(weekday: string, sunday: 0 | 1): string {
  return weekday.replace(WEEKDAY_NUMBER, (number) => WEEKDAYS[Number(number) - sunday] ?? number);
}
