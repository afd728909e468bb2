import type { AuditEntry } from '@millrace/contracts';
import { EntitySchema } from 'typeorm';

export interface StoredAuditRecord extends AuditEntry {
  id: number;
  createdAt: Date;
}

export const AuditRecordEntity = new EntitySchema<StoredAuditRecord>({
  name: 'audit_record',
  columns: {
    id: { type: 'bigint', primary: true, generated: 'increment' },
    operation: { type: 'text' },
    action: { type: 'text' },
    subject: { type: 'text' },
    data: { type: 'text' },
    platform: { type: 'text', nullable: true },
    createdBy: { name: 'created_by', type: 'text', nullable: true },
    createdAt: { name: 'created_at', type: 'timestamptz', createDate: true },
  },
});
