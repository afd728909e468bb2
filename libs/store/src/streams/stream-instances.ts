import { randomUUID } from 'node:crypto';
import {
  combinedState,
  type InstanceState,
  STREAM_EVENTS,
  type StreamAppPlan,
  type StreamEvent,
  type StreamState,
} from '@millrace/contracts';
import { addToOutbox } from '../outbox/outbox.js';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { signalSql } from '../signals.js';
import { findStreams } from './stream-definitions.js';
import type { ShippedOutput } from './stream-logs.js';

export const StreamSignal = {
  /** What should be running has changed. */
  wanted: 'streams-wanted',
  /** What is running has changed. The subject is the stream's name. */
  status: 'streams-status',
} as const;

export interface InstanceReport {
  id: number;
  state: InstanceState;
  reason: string | null;
  restarts: number;
  attributes: Record<string, string>;
}

export interface StreamInstance extends InstanceReport {
  stream: string;
  label: string;
  index: number;
  plan: StreamAppPlan;
  /** False from when it should stop until it has. */
  wanted: boolean;
  shipped: ShippedOutput | null;
}

const select = prepared<StreamInstance>(`
  SELECT * FROM millrace.stream_instance WHERE $1::text[] IS NULL OR stream = ANY($1)
  ORDER BY stream, id`);

/** Without names, those of all streams. */
export function findInstances(db: Queryable, streams?: string[]): Promise<StreamInstance[]> {
  return select(db, streams ?? null);
}

const retire = prepared(`
  WITH retired AS (UPDATE millrace.stream_instance SET wanted = false WHERE id = ANY($1))
  SELECT ${signalSql(StreamSignal.wanted)}`);

const insert = prepared(`
  INSERT INTO millrace.stream_instance (stream, label, index, plan)
  SELECT $1, * FROM json_to_recordset($2) AS i(label text, index integer, plan json)`);

/**
 * Makes these apps what a stream should run. An instance whose plan is unchanged goes on running,
 * unless its app is among those to `restart`. Call it within `changeCatalog`.
 */
export async function wantInstances(
  tx: Queryable,
  stream: string,
  apps: StreamAppPlan[],
  restart: string[] = [],
): Promise<void> {
  const running = (await findInstances(tx, [stream])).filter(({ wanted }) => wanted);
  const unclaimed = new Map(running.map((each) => [identityOf(each), each.id]));
  const missing = apps
    .flatMap((plan) =>
      Array.from({ length: plan.count }, (_, index) => ({ label: plan.label, index, plan })),
    )
    .filter((each) => restart.includes(each.label) || !unclaimed.delete(identityOf(each)));
  await retire(tx, [...unclaimed.values()]);
  await insert(tx, stream, JSON.stringify(missing));
  await refreshState(tx, stream);
}

/** An instance needs to know of its siblings only where they share out partitions. */
function identityOf({ plan, index }: Pick<StreamInstance, 'plan' | 'index'>): string {
  return JSON.stringify([index, { ...plan, count: plan.input?.partitions ? plan.count : null }]);
}

const report = prepared<{ stream: string }>(`
  UPDATE millrace.stream_instance i
  SET state = r.state, reason = r.reason, restarts = r.restarts, attributes = r.attributes
  FROM json_to_recordset($1) AS r(id bigint, state text, reason text, restarts integer, attributes json)
  WHERE i.id = r.id RETURNING stream`);

/** Call it within `changeCatalog`. Of several reports on one instance, the last counts. */
export async function reportInstances(tx: Queryable, reports: InstanceReport[]): Promise<void> {
  const latest = new Map(reports.map((each) => [each.id, each]));
  await refreshStates(tx, await report(tx, storableJson([...latest.values()])));
}

const doubt = prepared<{ stream: string }>(`
  UPDATE millrace.stream_instance SET state = 'deploying' WHERE state = 'deployed' RETURNING stream`);

/** For a runner that takes over, and has yet to find each instance. Call it within `changeCatalog`. */
export async function doubtInstances(tx: Queryable): Promise<void> {
  await refreshStates(tx, await doubt(tx));
}

const remove = prepared<{ stream: string }>(
  'DELETE FROM millrace.stream_instance WHERE id = ANY($1) RETURNING stream',
);

/** Records that instances have stopped. Call it within `changeCatalog`. */
export async function removeInstances(tx: Queryable, ids: number[]): Promise<void> {
  await refreshStates(tx, await remove(tx, ids));
}

async function refreshStates(tx: Queryable, changed: { stream: string }[]): Promise<void> {
  for (const name of new Set(changed.map(({ stream }) => stream))) await refreshState(tx, name);
}

const announce = prepared(`SELECT ${signalSql(StreamSignal.status, '$1::text')}`);
const setState = prepared('UPDATE millrace.stream SET state = $2, reason = $3 WHERE name = $1');

async function refreshState(tx: Queryable, name: string): Promise<void> {
  const [[stream], instances] = await Promise.all([
    findStreams(tx, [name]),
    findInstances(tx, [name]),
    announce(tx, name),
  ]);
  // A stream that is being undeployed keeps its state until its last instance has stopped.
  if (!stream || (stream.version === null && instances.length > 0)) return;
  const wanted = instances.filter((each) => each.wanted);
  const state =
    stream.version === null ? 'undeployed' : combinedState(wanted.map((each) => each.state));
  const failed = wanted.find((each) => each.state === 'failed');
  const reason = failed ? `${failed.label}: ${failed.reason}` : null;
  await setState(tx, name, state, reason);
  if (state !== stream.state) await publishStreamState(tx, stream, state, reason);
}

export async function publishStreamState(
  tx: Queryable,
  before: { name: string; state: StreamState },
  state: StreamState,
  reason: string | null = null,
): Promise<void> {
  const event: StreamEvent = {
    eventId: randomUUID(),
    streamName: before.name,
    state,
    previousState: before.state,
    reason,
    time: new Date().toISOString(),
  };
  await addToOutbox(tx, [
    { destination: STREAM_EVENTS, key: before.name, body: JSON.stringify(event) },
  ]);
}
