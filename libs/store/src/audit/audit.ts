import type {
  AuditAction,
  AuditEntry,
  AuditOperation,
  Page,
  PageRequest,
} from '@millrace/contracts';
import type { Database } from '../database.js';
import { onPage, pageOfIds, thenById } from '../long-list.js';
import { sortedBy } from '../paging.js';
import { Conditions, prepared, type Queryable, storableJson } from '../queries.js';
import { AUDIT_RECORDS } from '../tallies/subjects.js';
import { countTallied } from '../tallies/tallies.js';

export interface StoredAuditRecord extends AuditEntry {
  id: number;
  createdAt: Date;
}

const insert = prepared(`
  INSERT INTO millrace.audit_record (operation, action, subject, data, platform, created_by)
  SELECT * FROM json_to_recordset($1)
    AS a(operation text, action text, subject text, data text, platform text, "createdBy" text)`);

/** Call it in the transaction that makes the change. */
export async function recordAudit(tx: Queryable, entries: AuditEntry[]): Promise<void> {
  await insert(tx, storableJson(entries));
}

export interface AuditFilter {
  actions?: AuditAction[];
  operations?: AuditOperation[];
  fromDate?: Date;
  toDate?: Date;
}

// Each has an index, which holds only the start of a long text.
const SORTABLE = {
  id: 'id',
  createdOn: 'created_at',
  createdBy: 'left(created_by, 200)',
  correlationId: 'left(subject, 200)',
  auditAction: 'action',
  auditOperation: 'operation',
  platformName: 'platform',
};

const byIds = prepared<StoredAuditRecord>(`
  SELECT id, operation, action, subject, data, platform, created_by AS "createdBy", created_at AS "createdAt"
  FROM millrace.audit_record WHERE id = ANY($1::bigint[])`);

export async function listAuditRecords(
  database: Database,
  request: AuditFilter & PageRequest,
): Promise<Page<StoredAuditRecord>> {
  const { actions, operations, fromDate: from, toDate: to } = request;
  const ofKinds = (): Conditions =>
    new Conditions().andAnyOf('action', actions).andAnyOf('operation', operations);
  const order = sortedBy(request, SORTABLE);
  // Times and ids rise together, but only this order can go straight to the period.
  if (order.length === 0 && from) order.push(['created_at', 'ASC']);
  const page = await pageOfIds(database, request, {
    sources: ['millrace.audit_record'],
    where: ofKinds().and('created_at >= ?', from).and('created_at <= ?', to),
    idColumn: 'id',
    order: thenById(order),
    count: (tx) =>
      countTallied(tx, AUDIT_RECORDS, { where: ofKinds(), byName: !!operations, from, to }),
  });
  return onPage(page, await byIds(database.pool, page.items));
}

export async function findAuditRecord(
  database: Database,
  id: number,
): Promise<StoredAuditRecord | undefined> {
  return (await byIds(database.pool, [id]))[0];
}
