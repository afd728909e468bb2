import { createHash } from 'node:crypto';
import type { KafkaMessage, Message } from 'kafkajs';
import type { Envelope } from '../adapter.js';
import type { ReceivedMessage } from '../broker.js';

/** Without this, a Spring consumer would see every header as bytes. */
const HEADER_TYPES = 'spring_json_header_types';
/** A replayed dead letter names the one group that is to handle it, and its own identity. */
export const REPLAY_GROUP = 'millrace_replay_group';
export const REPLAY_IDENTITY = 'millrace_replay_identity';

export interface TopicRecord {
  topic: string;
  partition: number;
  message: KafkaMessage;
}

export function toRecord({ key, body, headers, partition }: Envelope): Message {
  const types = Object.keys(headers).map((name) => [name, 'java.lang.String']);
  return {
    key,
    value: body,
    partition: partition?.index,
    headers: { ...headers, [HEADER_TYPES]: JSON.stringify(Object.fromEntries(types)) },
  };
}

export function toReceived(destination: string, record: TopicRecord): ReceivedMessage {
  const { key, value, headers: raw = {} } = record.message;
  const all = Object.entries(raw).map(([name, values]) => [name, [values].flat().at(-1)]);
  const {
    [HEADER_TYPES]: types,
    [REPLAY_GROUP]: replayGroup,
    [REPLAY_IDENTITY]: identity = identityOf(record),
    ...headers
  } = Object.fromEntries(all.map(([name, last]) => [name, last?.toString() ?? ''])) as Record<
    string,
    string
  >;
  // Spring may send it as a JSON string.
  if (headers.contentType) headers.contentType = headers.contentType.replace(/^"(.*)"$/, '$1');
  const body = value ?? Buffer.alloc(0);
  return { destination, key: key?.toString() ?? null, body, headers, identity };
}

/** A recreated topic counts its offsets from 0 again, so the time and the body are part of it. */
export function identityOf({ topic, partition, message }: TopicRecord): string {
  const digest = createHash('sha256')
    .update(message.value ?? '')
    .digest('base64url');
  return `kafka:${topic}:${partition}:${message.offset}:${message.timestamp}:${digest.slice(0, 12)}`;
}

export function isForGroup({ headers }: KafkaMessage, group: string): boolean {
  return (headers?.[REPLAY_GROUP]?.toString() ?? group) === group;
}
