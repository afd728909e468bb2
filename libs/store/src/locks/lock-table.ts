import type { LockOrigin, LockType, Span } from '@millrace/contracts';
import { ExecutionSignal } from '../executions/execution.js';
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

// A lock's group may let a request pass the later waiters, so the first one counts as well as the last.
const neighbours = entries(`id = ANY(ARRAY(
  SELECT near.id FROM millrace.lock d, LATERAL (
    SELECT d.id
    UNION ALL SELECT id FROM millrace.lock h WHERE h.data_source = d.data_source
      AND h.version IS NOT NULL AND h.start_ms < d.end_ms AND d.start_ms < h.end_ms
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

const decide = prepared(`
  WITH decided AS (
    UPDATE millrace.lock l SET due = false, version = r.version, blocked_by = r."blockedBy",
      refusal = r.reason, granted_at = CASE WHEN r.version IS NOT NULL THEN now() END
    FROM json_to_recordset($2) AS r("lockId" bigint, version bigint, "blockedBy" bigint, reason text)
    WHERE l.id = ANY($1::bigint[]) AND l.id = r."lockId" RETURNING l.*
  )
  SELECT ${signalSql(ExecutionSignal.lock, 'execution_id')} FROM decided
  WHERE origin = 'taken' AND blocked_by IS NULL`);

// A grant is news to those who can now share it, and to a request that waited for its own inheritance.
const followGrants = prepared(`
  WITH granted AS (SELECT * FROM millrace.lock WHERE id = ANY($1::bigint[])
  ), woken AS (
    UPDATE millrace.lock SET due = true WHERE id = ANY(ARRAY(
      SELECT w.id FROM (SELECT DISTINCT group_id, start_ms, end_ms FROM granted) g, LATERAL (
        SELECT id FROM millrace.lock WHERE version IS NULL AND refusal IS NULL AND group_id = g.group_id
          AND g.start_ms <= start_ms AND end_ms <= g.end_ms OFFSET 0) w
      UNION ALL
      SELECT w.id FROM granted g, LATERAL (
        SELECT id FROM millrace.lock WHERE execution_id = g.execution_id
          AND version IS NULL AND refusal IS NULL OFFSET 0) w))
  ), admitted AS (
    UPDATE millrace.execution e SET held_back = false
    WHERE id = ANY(ARRAY(SELECT execution_id FROM granted)) AND held_back AND (
      SELECT count(*) FROM millrace.lock WHERE execution_id = e.id AND version IS NULL) = 0
    RETURNING num_nonnulls(availability_group, launcher_labels, pinned_to) > 0 OR slots > 1 AS placed
  )
  SELECT setval('millrace.lock_version', greatest($2::bigint, (SELECT last_value FROM millrace.lock_version))),
    (SELECT CASE WHEN bool_or(placed) THEN ${signalSql(ExecutionSignal.admission)}
      WHEN count(*) > 0 THEN ${signalSql(ExecutionSignal.queued)} END FROM admitted)`);

// Where there is no process to stop, the lock goes back into the queue at once.
const revoke = prepared(`
  WITH victim AS (
    SELECT l.id, l.execution_id, r.reason, e.kind = 'graph' OR e.state = 'queued' AS idle
    FROM json_to_recordset($1) AS r("lockId" bigint, reason text)
    JOIN millrace.lock l ON l.id = r."lockId" JOIN millrace.execution e ON e.id = l.execution_id
  ), marked AS (
    UPDATE millrace.lock l SET revoked = NOT idle, due = idle,
      version = CASE WHEN NOT idle THEN version END, granted_at = CASE WHEN NOT idle THEN granted_at END,
      expires_at = NULL
    FROM victim v WHERE l.id = v.id
  ), told AS (
    UPDATE millrace.execution e SET held_back = idle,
      revocation = CASE WHEN NOT idle THEN coalesce(revocation, v.reason) END
    FROM victim v WHERE e.id = v.execution_id
  )
  SELECT ${signalSql(ExecutionSignal.stop, 'execution_id')} FROM victim WHERE NOT idle`);

/** Stores the rulings on what `readDueLocks` returned. They may make further requests due. */
export async function saveRulings(tx: Queryable, rulings: Ruling[]): Promise<void> {
  const decisions = rulings.filter((ruling) => ruling.type !== 'revoke');
  const grants = rulings.filter((ruling) => ruling.type === 'grant');
  const revocations = rulings.filter((ruling) => ruling.type === 'revoke');
  const ids = (some: Ruling[]): number[] => some.map(({ lockId }) => lockId);
  const highest = grants.reduce((most, { version }) => Math.max(most, version), 0);
  await Promise.all([
    decide(tx, ids(decisions), storableJson(decisions)),
    grants.length > 0 && followGrants(tx, ids(grants), highest),
    revocations.length > 0 && revoke(tx, storableJson(revocations)),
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
