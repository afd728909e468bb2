import { type PlatformLimit, readySql, slotsInUseSql } from '../executions/admission.js';
import { ACTIVE, ExecutionSignal, PLACED } from '../executions/execution.js';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { signalSql } from '../signals.js';

export interface LauncherKind {
  labels: string[];
  /** Null when only the platforms' limits hold. */
  capacity: number | null;
}

export interface LauncherLoad extends LauncherKind {
  id: string;
  used: number;
  /** The availability groups of what runs there. */
  groups: string[];
}

/** A queued execution that has its locks. */
export interface Candidate {
  id: number;
  platform: string;
  slots: number;
  availabilityGroup: string | null;
  labels: string[];
  pinnedTo: string | null;
}

const kinds = prepared<LauncherKind>('SELECT DISTINCT labels, capacity FROM millrace.launcher');

/** Of all launchers that have ever run, as each was when it last did. */
export function findLauncherKinds(db: Queryable): Promise<LauncherKind[]> {
  return kinds(db);
}

const loads = prepared<LauncherLoad>(`
  SELECT l.id, labels, capacity, coalesce(sum(slots), 0) AS used,
    array_remove(array_agg(availability_group), NULL) AS groups
  FROM millrace.launcher l LEFT JOIN (
    SELECT launcher_id, slots, availability_group FROM millrace.execution
    WHERE ${ACTIVE} OR state = 'lost' AND launcher_id IS NOT NULL) e ON launcher_id = l.id
  WHERE l.id = $1 OR lease_ends_at > now() AND NOT draining GROUP BY l.id ORDER BY l.id`);

/** The launchers that take work. */
export function findLauncherLoads(db: Queryable, askingId: string): Promise<LauncherLoad[]> {
  return loads(db, askingId);
}

const free = prepared<{ name: string; free: number }>(`
  SELECT name, maximum - ${slotsInUseSql('p.name')} AS free
  FROM unnest($1::text[], $2::int[]) AS p(name, maximum)`);

export async function findFreeSlots(
  db: Queryable,
  platforms: PlatformLimit[],
): Promise<Map<string, number>> {
  const rows = await free(
    db,
    platforms.map(({ name }) => name),
    platforms.map(({ maxConcurrentTasks }) => maxConcurrentTasks),
  );
  return new Map(rows.map(({ name, free }) => [name, free]));
}

const candidates = prepared<Candidate>(`
  WITH open AS MATERIALIZED (
    SELECT * FROM json_to_recordset($2) AS l(launcher text, labels text[], capacity int, groups text[]))
  SELECT next.id, platform, slots, availability_group AS "availabilityGroup",
    coalesce(launcher_labels, '{}') AS labels, pinned_to AS "pinnedTo"
  FROM json_to_recordset($1) AS p(name text, "maxConcurrentTasks" int, free int), LATERAL (
    SELECT id, platform, priority, slots, availability_group, launcher_labels, pinned_to
    ${readySql('p.name')} AND id <> ALL($3::bigint[]) AND (NOT ${PLACED} OR
      slots <= p."maxConcurrentTasks" AND EXISTS (SELECT FROM open
        WHERE labels @> coalesce(launcher_labels, '{}') AND coalesce(capacity >= slots, true)
          AND coalesce(launcher = pinned_to, true) AND coalesce(availability_group <> ALL(groups), true)))
    ORDER BY priority DESC, id LIMIT p.free) next
  ORDER BY priority DESC, id`);

/** The next in the queue that one of these launchers could run: one for each free slot. */
export function findCandidates(
  db: Queryable,
  platforms: (PlatformLimit & { free: number })[],
  launchers: LauncherLoad[],
  except: number[],
): Promise<Candidate[]> {
  const open = launchers.map(({ id, ...rest }) => ({ launcher: id, ...rest }));
  return candidates(db, storableJson(platforms), storableJson(open), except);
}

const call = prepared(
  `SELECT ${signalSql(ExecutionSignal.admission, 'id')} FROM unnest($1::text[]) id`,
);

/** Tells launchers that slots were left for them. */
export async function callLaunchers(tx: Queryable, ids: string[]): Promise<void> {
  await call(tx, ids);
}
