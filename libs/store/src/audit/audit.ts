import type {
  AuditAction,
  AuditEntry,
  AuditOperation,
  Page,
  PageRequest,
} from '@millrace/contracts';
import { Between, In } from 'typeorm';
import type { Database } from '../database.js';
import { findPage } from '../paging.js';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { AuditRecordEntity, type StoredAuditRecord } from './audit-record.entity.js';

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

export function listAuditRecords(
  database: Database,
  request: AuditFilter & PageRequest,
): Promise<Page<StoredAuditRecord>> {
  const { actions, operations, fromDate, toDate } = request;
  return findPage(database.orm.getRepository(AuditRecordEntity), request, {
    where: {
      action: actions && In(actions),
      operation: operations && In(operations),
      createdAt:
        (fromDate ?? toDate) && Between(fromDate ?? new Date(0), toDate ?? new Date('9999-01-01')),
    },
    sortable: {
      id: 'id',
      createdOn: 'createdAt',
      createdBy: 'createdBy',
      correlationId: 'subject',
      auditAction: 'action',
      auditOperation: 'operation',
      platformName: 'platform',
    },
    tiebreak: ['id'],
  });
}

export function findAuditRecord(database: Database, id: number): Promise<StoredAuditRecord | null> {
  return database.orm.getRepository(AuditRecordEntity).findOneBy({ id });
}
