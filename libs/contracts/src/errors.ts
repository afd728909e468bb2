/** What went wrong, in terms that every interface can translate: a status, an exit code, a dead letter. */
export type ErrorKind =
  | 'invalid'
  | 'unauthenticated'
  | 'forbidden'
  | 'not-found'
  | 'conflict'
  | 'too-large'
  | 'unprocessable'
  | 'rate-limited'
  | 'full'
  | 'unavailable'
  | 'internal';

export interface ErrorDetails {
  kind: ErrorKind;
  /** The cause. */
  message: string;
  /** What the reader can do about it. */
  remedy?: string;
  cause?: unknown;
}

/**
 * An error meant for users. The code is for programs: `NO_SUCH_TASK_DEFINITION` reaches REST
 * clients as SCDF's `NoSuchTaskDefinitionException`.
 */
export class MillraceError extends Error {
  override readonly name: string = 'MillraceError';
  readonly kind: ErrorKind;
  readonly remedy: string | undefined;

  constructor(
    readonly code: string,
    { kind, message, remedy, cause }: ErrorDetails,
  ) {
    super(message, cause === undefined ? undefined : { cause });
    this.kind = kind;
    this.remedy = remedy;
  }

  toJSON(): ErrorDetails & { code: string } {
    return { code: this.code, kind: this.kind, message: this.message, remedy: this.remedy };
  }
}

/** The cause and, where there is one, the remedy. */
export function describeError(error: unknown): string {
  if (error instanceof MillraceError && error.remedy) return `${error.message}\n${error.remedy}`;
  const { message, code } = Object(error) as { message?: string; code?: string };
  // A refused connection to a host with several addresses has a code and no message.
  return message || code || String(error);
}

/** The `code` of a system or database error, such as `ENOENT` or `23505`. */
export function errorCode(error: unknown): string | undefined {
  return (Object(error) as { code?: string }).code;
}
