import type { DeadLetter, ReceivedMessage } from '../broker.js';

export const REASON = 'x-exception-message';
export const STACK = 'x-exception-stacktrace';

/** Leaves out what Spring, Millrace or RabbitMQ adds to a message when it fails. */
export function withoutFailure<Value>(headers: Record<string, Value>): Record<string, Value> {
  return Object.fromEntries(
    Object.entries(headers).filter(
      ([name]) => !/^x-(exception-|original-|(first-|last-)?death)/.test(name),
    ),
  );
}

export function toDeadLetter({ destination, key, body, headers }: ReceivedMessage): DeadLetter {
  const reason = headers[REASON] ?? headers['x-first-death-reason'] ?? 'No reason was recorded.';
  return { destination, key, body, headers: withoutFailure(headers), reason };
}
