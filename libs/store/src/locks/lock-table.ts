import type { LockOrigin, LockType, Span } from '@millrace/contracts';
import { ExecutionSignal, PLACED } from '../executions/execution.js';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { signalSql } from '../signals.js';

/** A row of the lock table, as the arbiter sees it. */
export interface LockEntry extends Span {
  id: number;
  executionId: number;
  origin: LockOrigin;
  /** The execution that asked for it: an ancestor, if it is inherited. */
  ownerId: number;
  /** The execution and its ancestors. */
  lineage: number[];
  /** Its execution may hold other locks while it waits for this one. */
  nested: boolean;
  dataSource: string;
  type: LockType;
  groupId: string;
  priority: number;
  /** Null while it waits. */
  version: number | null;
  revoked: boolean;
  /** It is new, or what it waited for has changed. */
  due: boolean;
}

export type Ruling =
  | { type: 'grant'; lockId: number; version: number }
  | { type: 'wait'; lockId: number; blockedBy: number }
  | { type: 'revoke'; lockId: number; reason: string }
  | { type: 'refuse'; lockId: number; reason: string };

const COLUMNS = `id, execution_id AS "executionId", origin, owner_id AS "ownerId",
  to_json(lineage) AS lineage, nested, data_source AS "dataSource", start_ms AS start, end_ms AS "end",
  type, group_id AS "groupId", priority, version, revoked, due`;

/** With more requests to decide, reading their data sources whole is quicker than a search for each. */
const MOST_SEARCHES = 16;

const due = prepared<{ id: number; nested: boolean }>(
  `SELECT id, nested FROM millrace.lock WHERE due ORDER BY id`,
);

const entries = (where: string): ReturnType<typeof prepared<LockEntry>> =>
  prepared<LockEntry>(`SELECT ${COLUMNS} FROM millrace.lock WHERE refusal IS NULL AND ${where}`);

const conflictingWaiter = (order: 'ASC' | 'DESC'): string => `(
  SELECT id FROM millrace.lock w WHERE w.data_source = d.data_source AND w.version IS NULL
    AND (-w.priority, w.id) < (-d.priority, d.id) AND w.start_ms < d.end_ms AND d.start_ms < w.end_ms
    AND 'exclusive' IN (w.type, d.type) AND w.refusal IS NULL
    AND w.owner_id <> ALL(d.lineage) AND d.owner_id <> ALL(w.lineage)
  ORDER BY -w.priority ${order}, w.id ${order} LIMIT 1)`;

const HOLDERS = `FROM millrace.lock h WHERE h.data_source = d.data_source AND h.version IS NOT NULL
  AND h.start_ms < d.end_ms AND d.start_ms < h.end_ms`;

// Of a lock that the request can join, the first member stands for all. That may let it pass the later
// waiters, so the first waiter counts as well as the last.
const neighbours = entries(`id = ANY(ARRAY(
  SELECT near.id FROM millrace.lock d LEFT JOIN LATERAL (
    SELECT id, version ${HOLDERS} AND h.group_id = d.group_id AND NOT h.revoked
      AND h.start_ms <= d.start_ms AND d.end_ms <= h.end_ms AND (h.type = 'exclusive' OR d.type = 'shared')
    ORDER BY version DESC, h.owner_id <> d.owner_id, priority DESC, id LIMIT 1) joined ON true, LATERAL (
    SELECT unnest(ARRAY[d.id, joined.id]) AS id
    UNION ALL SELECT id ${HOLDERS} AND 'exclusive' IN (h.type, d.type)
      AND h.version IS DISTINCT FROM joined.version
    UNION ALL ${conflictingWaiter('ASC')} UNION ALL ${conflictingWaiter('DESC')}) near
  WHERE d.id = ANY($1::bigint[])))`);

const wholeSources = entries(`id = ANY(ARRAY(
  SELECT whole.id FROM (SELECT DISTINCT data_source FROM millrace.lock WHERE id = ANY($1::bigint[])) d, LATERAL (
    SELECT id FROM millrace.lock WHERE data_source = d.data_source AND version IS NULL
    UNION ALL SELECT id FROM millrace.lock WHERE data_source = d.data_source AND version IS NOT NULL) whole))`);

const everything = entries('true');

const nextVersion = prepared<{ version: number }>(
  `SELECT nextval('millrace.lock_version') AS version`,
);

/**
 * The requests that are to be decided, with at least the rows that bear on them, and the first
 * version that is free. Call `lockExecutions` first.
 */
export async function readDueLocks(
  tx: Queryable,
): Promise<{ entries: LockEntry[]; firstVersion: number } | undefined> {
  const requests = await due(tx);
  if (requests.length === 0) return undefined;
  const ids = new Set(requests.map(({ id }) => id));
  const [found, [next]] = await Promise.all([
    // A cycle of waits can run through any data source.
    requests.some(({ nested }) => nested)
      ? everything(tx)
      : (ids.size > MOST_SEARCHES ? wholeSources : neighbours)(tx, [...ids]),
    nextVersion(tx),
  ]);
  // One that was queued between the two reads came without its own neighbours.
  for (const entry of found) entry.due = ids.has(entry.id);
  return { entries: found, firstVersion: next?.version ?? 1 };
}

// Rulings arrive keyed by lock. Joined as a list, by a plan made for an empty table, they take n² steps.
const RULING = `($2::jsonb -> id::text)`;

const decide = prepared(`
  WITH decided AS (
    UPDATE millrace.lock SET due = false, version = (${RULING} ->> 'version')::bigint,
      blocked_by = (${RULING} ->> 'blockedBy')::bigint, refusal = ${RULING} ->> 'reason',
      granted_at = CASE WHEN ${RULING} ? 'version' THEN now() END
    WHERE id = ANY($1::bigint[]) RETURNING *
  )
  SELECT ${signalSql(ExecutionSignal.lock, 'execution_id')} FROM decided
  WHERE origin = 'taken' AND blocked_by IS NULL`);

// A grant is news to those who may now share it, and to a request that waited for its own inheritance.
const followGrants = prepared(`
  WITH granted AS (SELECT * FROM millrace.lock WHERE id = ANY($1::bigint[])
  ), woken AS (
    UPDATE millrace.lock SET due = true WHERE id = ANY(ARRAY(
      SELECT w.id FROM (
        SELECT group_id, min(start_ms) AS start_ms, max(end_ms) AS end_ms FROM granted GROUP BY group_id
      ) g, LATERAL (
        SELECT id FROM millrace.lock WHERE granted_at IS NULL AND refusal IS NULL AND group_id = g.group_id
          AND g.start_ms <= start_ms AND end_ms <= g.end_ms OFFSET 0) w
      UNION ALL
      SELECT w.id FROM granted g, LATERAL (
        SELECT * FROM millrace.lock WHERE execution_id = g.execution_id OFFSET 0) w
      WHERE g.origin = 'inherited' AND w.version IS NULL AND w.refusal IS NULL))
  ), admitted AS (
    UPDATE millrace.execution SET held_back = millrace.lacks_locks(id)
    WHERE id = ANY(ARRAY(SELECT execution_id FROM granted WHERE expires_at IS NULL))
    RETURNING held_back, ${PLACED} AS placed
  )
  SELECT setval('millrace.lock_version', greatest($2::bigint, (SELECT last_value FROM millrace.lock_version))),
    (SELECT CASE WHEN bool_or(placed) THEN ${signalSql(ExecutionSignal.admission)}
      WHEN count(*) > 0 THEN ${signalSql(ExecutionSignal.queued)} END FROM admitted WHERE NOT held_back)`);

// Where there is no process to stop, the lock goes back into the queue at once.
const IDLE = `(kind = 'graph' OR state = 'queued')`;

const revoke = prepared(`
  WITH marked AS (
    UPDATE millrace.lock l SET expires_at = NULL, (revoked, due, version, granted_at) = (
      SELECT NOT ${IDLE}, ${IDLE}, CASE WHEN NOT ${IDLE} THEN version END,
        CASE WHEN NOT ${IDLE} THEN granted_at END
      FROM millrace.execution WHERE id = l.execution_id)
    WHERE id = ANY($1::bigint[]) RETURNING execution_id, ${RULING} -> 'reason' AS reason
  ), told AS (
    UPDATE millrace.execution SET held_back = ${IDLE},
      revocation = CASE WHEN NOT ${IDLE} THEN coalesce(revocation,
        (SELECT jsonb_object_agg(execution_id, reason) FROM marked) ->> id::text) END
    WHERE id = ANY(ARRAY(SELECT execution_id FROM marked)) RETURNING id, held_back
  )
  SELECT ${signalSql(ExecutionSignal.stop, 'id')} FROM told WHERE NOT held_back`);

/** Stores the rulings on what `readDueLocks` returned. They may make further requests due. */
export async function saveRulings(tx: Queryable, rulings: Ruling[]): Promise<void> {
  const decisions = rulings.filter((ruling) => ruling.type !== 'revoke');
  const grants = rulings.filter((ruling) => ruling.type === 'grant');
  const revocations = rulings.filter((ruling) => ruling.type === 'revoke');
  const ids = (some: Ruling[]): number[] => some.map(({ lockId }) => lockId);
  const keyed = (some: Ruling[]): string =>
    storableJson(Object.fromEntries(some.map((ruling) => [ruling.lockId, ruling])));
  const highest = grants.reduce((most, { version }) => Math.max(most, version), 0);
  await Promise.all([
    decide(tx, ids(decisions), keyed(decisions)),
    grants.length > 0 && followGrants(tx, ids(grants), highest),
    revocations.length > 0 && revoke(tx, ids(revocations), keyed(revocations)),
  ]);
}

const anyNested = prepared(`SELECT FROM millrace.lock WHERE version IS NULL AND nested LIMIT 1`);

export async function hasNestedWaiters(db: Queryable): Promise<boolean> {
  return (await anyNested(db)).length > 0;
}

const dropExpired = prepared(`
  DELETE FROM millrace.lock WHERE version IS NULL AND nested AND expires_at < now() - interval '10 s'`);
const reviewNested = prepared(`
  UPDATE millrace.lock SET due = true WHERE version IS NULL AND nested AND refusal IS NULL`);

/**
 * Drops the requests that a gateway would have withdrawn had it lived, and has the rest of those that
 * can be part of a cycle looked at again. Call `lockExecutions` first.
 */
export async function reviewNestedWaiters(tx: Queryable): Promise<void> {
  await Promise.all([dropExpired(tx), reviewNested(tx)]);
}
