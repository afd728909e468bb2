import type { LockResource, LockState, Page, Span } from '@millrace/contracts';
import { Conditions, prepared, type Queryable, rowsOf } from '../queries.js';

export interface ShownLock
  extends Span, Omit<LockResource, 'interval' | 'state' | 'waitingFor' | 'reason'> {
  revoked: boolean;
  refusal: string | null;
  /** A holder in its way or, if there is none, a waiter that is ahead of it. */
  blocker: { executionId: number; holds: boolean; revoked: boolean; lost: boolean } | null;
}

/** What a constrained execution has, and what is in its way. */
export interface Standing {
  locks: ShownLock[];
  /** Set until its readiness check has passed. */
  check: { finding: string | null } | null;
  /** While it waits for a certain kind of launcher: those of that kind, with who is in its way there. */
  launchers: { host: string; up: boolean; rival: number | null }[] | null;
}

export interface LockFilter {
  dataSource?: string;
  executionId?: number;
  state?: LockState;
}

const STATE = `CASE WHEN version IS NULL THEN 'waiting' WHEN revoked THEN 'revoked' ELSE 'held' END`;

export async function listLocks(
  db: Queryable,
  filter: LockFilter,
  { page, size }: { page: number; size: number },
): Promise<Page<ShownLock>> {
  const where = new Conditions()
    .and('data_source = ?', filter.dataSource)
    .and('execution_id = ?', filter.executionId)
    .and(`${STATE} = ?`, filter.state);
  const matching = `FROM millrace.lock WHERE ${where} AND refusal IS NULL`;
  const [items, [counted]] = await Promise.all([
    rowsOf<ShownLock>(
      db,
      `SELECT shown.* FROM unnest(ARRAY(SELECT id ${matching}
         ORDER BY data_source, version IS NULL, priority DESC, id LIMIT ${size} OFFSET ${page * size}))
         WITH ORDINALITY AS chosen(id, position)
       JOIN millrace.shown_lock shown ON "lockId" = chosen.id ORDER BY position`,
      where.values,
    ),
    rowsOf<{ count: number }>(db, `SELECT count(*) ${matching}`, where.values),
  ]);
  return { items, total: counted?.count ?? 0 };
}

const byId = prepared<ShownLock>(`SELECT * FROM millrace.shown_lock WHERE "lockId" = $1`);

export async function findLock(db: Queryable, lockId: number): Promise<ShownLock | undefined> {
  return (await byId(db, lockId))[0];
}
