import { parseDuration } from '@millrace/settings';
import { InvalidArgumentError } from 'commander';

/** An ISO 8601 time, local unless it has an offset, as the tables show it; or an age, such as `12h`. */
export function pointInTime(text: string): Date {
  const [, day, time = '00:00'] = /^(\d{4}-\d\d-\d\d)(?:[T ](.+))?$/.exec(text) ?? [];
  const at = day
    ? Date.parse(`${day}T${time}`)
    : /^\d+$/.test(text)
      ? NaN
      : Date.now() - (parseDuration(text) ?? NaN);
  if (!Number.isNaN(at)) return new Date(at);
  throw new InvalidArgumentError(
    'Write a time as 2027-01-31 or "2027-01-31 02:30", or an age such as 12h.',
  );
}
