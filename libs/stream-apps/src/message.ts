import { isUtf8 } from 'node:buffer';
import { createHash } from 'node:crypto';
import type { OutgoingMessage } from '@millrace/broker';
import { MESSAGE_ID, type StreamOutput } from '@millrace/contracts';
import { compileExpression } from './expression/expression.js';
import { partitionOf } from './expression/java-hash.js';
import { toText } from './expression/values.js';

export { MESSAGE_ID };

export interface Message {
  /** Text, bytes, or a value that travels as JSON. */
  payload: unknown;
  headers: Record<string, string>;
}

export function stableId(...parts: unknown[]): string {
  return createHash('sha256').update(JSON.stringify(parts)).digest('base64url').slice(0, 32);
}

function isTextual(contentType: string | undefined): boolean {
  return !contentType || /text|json/i.test(contentType);
}

/** As Spring's stock apps do, this reads text where the content type suggests it. */
export function toMessage(body: Buffer, headers: Message['headers']): Message {
  return {
    payload: isTextual(headers.contentType) && isUtf8(body) ? body.toString() : body,
    headers,
  };
}

/** A message with the same headers, and a content type that suits the new payload. */
export function withPayload({ headers }: Message, payload: unknown): Message {
  if (Buffer.isBuffer(payload)) return { payload, headers };
  const kept = isTextual(headers.contentType) ? headers.contentType : 'text/plain';
  const contentType = typeof payload === 'string' && kept ? kept : 'application/json';
  return { payload, headers: { ...headers, contentType } };
}

/** Gives each of several messages that came from one an id of its own. */
export function numbered(messages: Message[]): Message[] {
  if (messages.length === 1) return messages;
  return messages.map(({ payload, headers }, index) => {
    const id = headers[MESSAGE_ID];
    return { payload, headers: id ? { ...headers, [MESSAGE_ID]: `${id}/${index}` } : headers };
  });
}

export function toBytes(payload: unknown): Buffer {
  return Buffer.isBuffer(payload) ? payload : Buffer.from(toText(payload));
}

/** Makes messages ready for the broker, choosing the partition that Spring would. */
export function addressing(output: StreamOutput): (message: Message) => OutgoingMessage {
  const { destination, contentType, partitioning } = output;
  const keyOf = partitioning && compileExpression(partitioning.keyExpression);
  return (message) => {
    const headers = contentType ? { ...message.headers, contentType } : message.headers;
    const outgoing = { destination, body: toBytes(message.payload), headers };
    if (!partitioning || !keyOf) return outgoing;
    const value = keyOf(message);
    const key = Buffer.isBuffer(value) ? value.toString() : value;
    const { count } = partitioning;
    const partition = { index: partitionOf(key, count), count };
    // A key may be a whole payload, and the broker needs only to tell keys apart.
    const text = toText(key);
    return { ...outgoing, partition, key: text.length > 200 ? stableId(text) : text };
  };
}
