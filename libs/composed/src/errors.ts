import { describeError, MillraceError } from '@millrace/contracts';

export function notRestartable(message: string, remedy?: string): MillraceError {
  return new MillraceError('JOB_NOT_RESTARTABLE', { kind: 'unprocessable', message, remedy });
}

/** A refusal as the reason of a run or step. Any other error is a fault, and is thrown on. */
export function reasonOfRefusal(error: unknown): string {
  if (!(error instanceof MillraceError)) throw error;
  return describeError(error).replaceAll('\n', ' ');
}
