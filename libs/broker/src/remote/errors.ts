import { describeError, MillraceError } from '@millrace/contracts';
import type { BrokerAddress } from './broker-url.js';

/** Whatever an adapter has not explained is taken for an outage, which loses nothing. */
export function explained({ label }: BrokerAddress, cause: unknown): MillraceError {
  if (cause instanceof MillraceError) return cause;
  return new MillraceError('BROKER_UNAVAILABLE', {
    kind: 'unavailable',
    message: `${label} is not available: ${describeError(cause)}`,
    remedy: 'Check that the broker is running, and the address in --broker-url.',
    cause,
  });
}

export function loginRefused({ label, login }: BrokerAddress, detail: string): MillraceError {
  return new MillraceError('BROKER_LOGIN_REFUSED', {
    kind: 'unauthenticated',
    message: `${label} refused the login${login ? ` of "${login.username}"` : ''}: ${detail}`,
    remedy: 'Check the user name, the password and the options in --broker-url.',
  });
}

/** Explains an error of Node's certificate check, and returns any other unchanged. */
export function explainTls({ label }: BrokerAddress, error: unknown): unknown {
  const detail = describeError(error);
  if (!/certificate|altnames/i.test(detail)) return error;
  return new MillraceError('BROKER_NOT_TRUSTED', {
    kind: 'unauthenticated',
    message: `The TLS handshake with ${label} failed: ${detail}`,
    remedy: "Name the certificate of the broker's authority with ca=FILE in --broker-url.",
  });
}
