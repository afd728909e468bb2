import { MillraceError } from '@millrace/contracts';
import type { Envelope } from './adapter.js';

/** RabbitMQ's default limit, applied on every broker so that they behave alike. */
export const LARGEST_BODY = 16 * 1024 * 1024;
// amqplib encodes a message's headers in 64 KiB, and a dead letter adds its reason to them.
const LARGEST_HEADERS = 32 * 1024;
// With the longest prefix and suffix, names stay within Kafka's 249 and RabbitMQ's 255 bytes.
const LONGEST_NAMES = 200;

export function checkNames(destination: string, group?: string): void {
  const names = group === undefined ? destination : `${destination}.${group}`;
  const fits = Buffer.byteLength(names) <= LONGEST_NAMES && !/\p{Cc}/u.test(names);
  if (fits && destination !== '' && group !== '') return;
  throw invalidName(
    names,
    `A destination and its group may not be empty, hold control characters, or together exceed ${LONGEST_NAMES} bytes.`,
  );
}

export function checkMessage({ destination, key, headers, body }: Envelope): void {
  checkNames(destination);
  if (body.length > LARGEST_BODY)
    throw tooLarge(destination, body.length, `the limit is ${LARGEST_BODY}`);
  const labels = Buffer.byteLength(JSON.stringify([key, headers]));
  if (labels > LARGEST_HEADERS)
    throw tooLarge(destination, labels, `its key and headers may have ${LARGEST_HEADERS}`);
}

export function invalidName(name: string, rule: string): MillraceError {
  return new MillraceError('INVALID_DESTINATION', {
    kind: 'invalid',
    message: `The broker cannot use the name ${JSON.stringify(name.slice(0, 2 * LONGEST_NAMES))}.`,
    remedy: rule,
  });
}

export function tooLarge(destination: string, bytes: number, limit: string): MillraceError {
  return new MillraceError('MESSAGE_TOO_LARGE', {
    kind: 'too-large',
    message: `A message of ${bytes} bytes for ${destination} is too large: ${limit}.`,
    remedy: 'Keep the data elsewhere, and send a reference to it.',
  });
}
