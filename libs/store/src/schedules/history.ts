import type { FiringResource, Page, PageRequest } from '@millrace/contracts';
import { Conditions, prepared, type Queryable, rowsOf } from '../queries.js';
import { SCHEDULE_COLUMNS, type StoredSchedule } from './schedules.js';

export interface FiringRecord extends Omit<FiringResource, 'logicalTime' | 'createTime'> {
  scheduleId: number;
  logicalTime: Date;
  createTime: Date;
}

const SELECT_FIRINGS = `
  SELECT f.id AS "firingId", f.schedule_id AS "scheduleId", f.logical_time AS "logicalTime",
    f.created_at AS "createTime", f.cause, f.state, f.reason, f.overdue,
    e.id AS "executionId", e.state AS "executionState"
  FROM millrace.firing f
  LEFT JOIN LATERAL (SELECT id, state FROM millrace.execution WHERE id = f.execution_id LIMIT 1) e ON true`;

const byId = prepared<FiringRecord>(`${SELECT_FIRINGS} WHERE f.id = $1`);

export async function readFiring(db: Queryable, id: number): Promise<FiringRecord | undefined> {
  return (await byId(db, id))[0];
}

const latest = prepared<FiringRecord>(`${SELECT_FIRINGS} WHERE f.id = ANY(ARRAY(
  SELECT (SELECT id FROM millrace.firing WHERE schedule_id = given ORDER BY number DESC LIMIT 1)
  FROM unnest($1::bigint[]) given))`);

export function readLatestFirings(db: Queryable, scheduleIds: number[]): Promise<FiringRecord[]> {
  return latest(db, scheduleIds);
}

const firingPage = prepared<FiringRecord>(
  `${SELECT_FIRINGS} WHERE f.schedule_id = $1 ORDER BY f.number DESC LIMIT $2 OFFSET $3`,
);
const firingCount = prepared<{ count: number }>(
  `SELECT count(*) FROM millrace.firing WHERE schedule_id = $1`,
);

export async function listFirings(
  db: Queryable,
  scheduleId: number,
  { page, size }: Omit<PageRequest, 'sort'>,
): Promise<Page<FiringRecord>> {
  const [items, [counted]] = await Promise.all([
    firingPage(db, scheduleId, size, page * size),
    firingCount(db, scheduleId),
  ]);
  return { items, total: counted?.count ?? 0 };
}

/** By name. Without a page, all that match. */
export async function listSchedules(
  db: Queryable,
  filter: { taskName?: string; platform?: string },
  request?: Omit<PageRequest, 'sort'>,
): Promise<Page<StoredSchedule>> {
  const where = new Conditions()
    .and('task_name = ?', filter.taskName)
    .and(`coalesce(settings->>'platform', 'default') = ?`, filter.platform);
  const from = `FROM millrace.schedule s WHERE ${where}`;
  const slice = request ? `LIMIT ${request.size} OFFSET ${request.page * request.size}` : '';
  const [items, [counted]] = await Promise.all([
    rowsOf<StoredSchedule>(
      db,
      `SELECT ${SCHEDULE_COLUMNS} ${from} ORDER BY name ${slice}`,
      where.values,
    ),
    rowsOf<{ count: number }>(db, `SELECT count(*) ${from}`, where.values),
  ]);
  return { items, total: counted?.count ?? 0 };
}
