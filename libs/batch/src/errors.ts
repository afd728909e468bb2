import { describeError, MillraceError } from '@millrace/contracts';

/** One record that could not be read. A reader gives it in the record's place, so it can be skipped. */
export class ItemError extends Error {
  override readonly name = 'ItemError';

  constructor(
    message: string,
    /** The record as it was found. */
    readonly record?: string,
  ) {
    super(message);
  }
}

export function invalid(code: string, message: string, remedy?: string): MillraceError {
  return new MillraceError(code, { kind: 'invalid', message, remedy });
}

/** Our own errors explain themselves. Any other may be a bug in the job, which its stack locates. */
export function describeFailure(error: unknown): string {
  const explained = error instanceof MillraceError || error instanceof ItemError;
  return (!explained && (error as Error | undefined)?.stack) || describeError(error);
}

export function requireWholeNumber(name: string, value: number, least: number): void {
  if (value >= least && (Number.isInteger(value) || value === Infinity)) return;
  throw invalid('INVALID_JOB', `${name} must be a whole number of ${least} or more, not ${value}.`);
}
