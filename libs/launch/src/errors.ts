// The messages are SCDF's, which users' scripts match on.
import { type AppId, MillraceError } from '@millrace/contracts';

export function noSuchDefinition(name: string): MillraceError {
  return new MillraceError('NO_SUCH_TASK_DEFINITION', {
    kind: 'not-found',
    message: `Could not find task definition named ${name}`,
    remedy:
      'See the defined tasks with "millrace task list", or define it with "millrace task create".',
  });
}

export function noSuchApp({ type, name, version }: AppId): MillraceError {
  return new MillraceError('NO_SUCH_APP_REGISTRATION', {
    kind: 'not-found',
    message: `The '${[type, name, version].filter(Boolean).join(':')}' application could not be found.`,
    remedy:
      'Register it with "millrace app register". If "millrace app list" shows it, choose a default version with "millrace app default".',
  });
}

export function noSuchExecution(id: number | string, schemaTarget = 'boot2'): MillraceError {
  return new MillraceError('NO_SUCH_TASK_EXECUTION', {
    kind: 'not-found',
    message: `Could not find TaskExecution with id ${id} for schema target ${schemaTarget}`,
    remedy: 'See the recorded executions with "millrace task execution list".',
  });
}

export function invalidLaunch(message: string, remedy: string): MillraceError {
  return new MillraceError('INVALID_LAUNCH', { kind: 'invalid', message, remedy });
}
