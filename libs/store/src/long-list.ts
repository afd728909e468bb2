import type { Page, PageRequest } from '@millrace/contracts';
import type { Database } from './database.js';
import { type Conditions, type Queryable, rowsOf } from './queries.js';

export type Order = [key: string, direction: 'ASC' | 'DESC'][];

export interface LongList {
  /** Tables or subqueries, with no row in two of them. Each is read in the order of its own indexes. */
  sources: string[];
  where: Conditions;
  idColumn: string;
  /** It must leave no ties. */
  order: Order;
  count(tx: Queryable): Promise<number>;
}

/** The ids on one page of a list that grows with the history. Skipped rows cost no other look-ups. */
export function pageOfIds(
  database: Database,
  { page, size }: Omit<PageRequest, 'sort'>,
  { sources, where, idColumn, order, count }: LongList,
): Promise<Page<number>> {
  return database.transaction(async (tx) => {
    // The total must be of the same moment as the page, which may be found by counting from the end.
    const [, total] = await Promise.all([
      tx.query('SET TRANSACTION ISOLATION LEVEL REPEATABLE READ'),
      count(tx),
    ]);
    const before = page * size;
    const length = Math.min(size, total - before);
    if (length <= 0) return { items: [], total };
    const after = total - before - length;
    const [isFromEnd, skipped] = [after < before, Math.min(before, after)];

    const keys = order.map(([key], index) => `${key} AS key${index}`);
    const orderBy = order.map(
      ([, direction], index) =>
        `key${index} ${(direction === 'ASC') === isFromEnd ? 'DESC' : 'ASC'}`,
    );
    const firstOfEach = sources.map(
      (source) => `(SELECT ${idColumn} AS id, ${keys} FROM ${source} WHERE ${where}
        ORDER BY ${orderBy} LIMIT ${skipped + length})`,
    );
    const rows = await rowsOf<{ id: number }>(
      tx,
      `SELECT id FROM (${firstOfEach.join(' UNION ALL ')}) found
       ORDER BY ${orderBy} LIMIT ${length} OFFSET ${skipped}`,
      where.values,
    );
    const ids = rows.map(({ id }) => id);
    return { items: isFromEnd ? ids.reverse() : ids, total };
  });
}

/** The requested order, with the id to settle ties. It runs the same way, so that one index serves. */
export function thenById(order: Order): Order {
  return [...order, ['id', order[0]?.[1] ?? 'ASC']];
}

/** Puts rows in the order of their ids on a page. One that was removed meanwhile is left out. */
export function onPage<Row extends { id: number }>(
  { items, total }: Page<number>,
  rows: Row[],
): Page<Row> {
  const byId = new Map(rows.map((row) => [row.id, row]));
  return { items: items.flatMap((id) => byId.get(id) ?? []), total };
}

/** Counts row by row, for the conditions that have no tally. */
export async function countRows(
  db: Queryable,
  sources: string[],
  where: Conditions,
): Promise<number> {
  const counts = sources.map((source) => `(SELECT count(*) FROM ${source} WHERE ${where})`);
  const [row] = await rowsOf<{ total: number }>(
    db,
    `SELECT ${counts.join(' + ')} AS total`,
    where.values,
  );
  return row?.total ?? 0;
}
