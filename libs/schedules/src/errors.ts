import { MillraceError } from '@millrace/contracts';

export function invalidSchedule(
  message: string,
  remedy: string,
  code = 'INVALID_SCHEDULE',
): MillraceError {
  return new MillraceError(code, { kind: 'invalid', message, remedy });
}

export function noSuchSchedule(name: string): MillraceError {
  return new MillraceError('NO_SUCH_SCHEDULE', {
    kind: 'not-found',
    message: `Could not find schedule named ${name}`,
    remedy: 'See the schedules with "millrace task schedule list".',
  });
}
