import { randomUUID } from 'node:crypto';
import { MillraceError } from '@millrace/contracts';
import type { Message, Options } from 'amqplib';
import type { Envelope } from '../adapter.js';
import type { ReceivedMessage } from '../broker.js';

/** AMQP has no key, and the routing key is Spring's, so the key travels as a header. */
const KEY = 'millrace_key';
const LONGEST_SHORT_STRING = 255;

export interface Publication {
  exchange: string;
  routingKey: string;
  content: Buffer;
  options: Options.Publish;
}

export function toPublication({
  destination,
  key,
  body,
  headers,
  ttlMs,
  partition,
}: Envelope): Publication {
  const { contentType = '', ...table } = headers;
  const unfit = [contentType, ...Object.keys(table)].find(
    (text) => text === 'CC' || text === 'BCC' || Buffer.byteLength(text) > LONGEST_SHORT_STRING,
  );
  if (unfit !== undefined) {
    throw new MillraceError('INVALID_HEADER', {
      kind: 'invalid',
      message: `RabbitMQ cannot carry the header "${unfit}".`,
      remedy: `It reserves CC and BCC, and limits names and content types to ${LONGEST_SHORT_STRING} bytes.`,
    });
  }
  return {
    exchange: destination,
    routingKey: partition ? `${destination}-${partition.index}` : destination,
    content: body,
    options: {
      persistent: true,
      messageId: randomUUID(),
      contentType,
      expiration: ttlMs === undefined ? undefined : Math.ceil(ttlMs),
      headers: key === null ? table : { ...table, [KEY]: key },
    },
  };
}

export function toReceived(destination: string, { content, properties }: Message): ReceivedMessage {
  const { contentType, correlationId, messageId } = properties;
  const all = Object.entries({ contentType, correlationId, ...properties.headers });
  const { [KEY]: key = null, ...headers } = Object.fromEntries(
    all.filter(([, value]) => value != null).map(([name, value]) => [name, asText(value)]),
  );
  const identity = messageId ? `rabbitmq:${JSON.stringify([destination, messageId])}` : null;
  return { destination, key, body: content, headers, identity };
}

/** The options that publish a message again with other headers, to one queue and for good. */
export function copyOf({ properties }: Message, headers: Record<string, unknown>): Options.Publish {
  // RabbitMQ checks the user id against the connection's, and would route by CC once more.
  const { expiration, userId, ...kept } = properties;
  const { CC, ...table } = headers;
  return { ...kept, persistent: true, headers: table };
}

function asText(value: unknown): string {
  return typeof value === 'object' && !Buffer.isBuffer(value)
    ? JSON.stringify(value)
    : String(value);
}
