import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import { isConnectionError } from '@millrace/store';
import type { Failure } from './adapter.js';

// Headers must fit one AMQP frame, and a reason may quote the message.
const LONGEST_TEXT = 4_000;

/** True when the same work may succeed once a server is back. */
export function isOutage(error: unknown): boolean {
  return error instanceof MillraceError ? error.kind === 'unavailable' : isConnectionError(error);
}

/** True when no further attempt could end differently. */
export function blamesMessage(error: unknown): boolean {
  return error instanceof MillraceError && !['unavailable', 'internal'].includes(error.kind);
}

export function describeFailure(error: unknown): Failure {
  const { name = 'Error', stack = '' } = Object(error) as Partial<Error>;
  return {
    reason: describeError(error).slice(0, LONGEST_TEXT),
    code: String(errorCode(error) ?? name),
    stack: stack.slice(0, LONGEST_TEXT),
  };
}
