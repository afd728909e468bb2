/** In SCDF's order: an entry's id is 100 times its place. */
export const AUDIT_ACTIONS = [
  'CREATE',
  'DELETE',
  'DEPLOY',
  'ROLLBACK',
  'UNDEPLOY',
  'UPDATE',
  'LOGIN_SUCCESS',
] as const;
export const AUDIT_OPERATIONS = [
  'APP_REGISTRATION',
  'SCHEDULE',
  'STREAM',
  'TASK',
  'LOGIN',
  'SUBSCRIPTION',
  'DESTINATION',
  'TOKEN',
] as const;

export type AuditAction = (typeof AUDIT_ACTIONS)[number];
export type AuditOperation = (typeof AUDIT_OPERATIONS)[number];

export interface AuditEntry {
  operation: AuditOperation;
  action: AuditAction;
  /** The name of what was changed. */
  subject: string;
  /** Details, with secrets masked. */
  data: string;
  platform?: string | null;
  createdBy: string | null;
}

export interface AuditRecordResource {
  auditRecordId: number;
  createdBy: string | null;
  correlationId: string;
  auditData: string;
  createdOn: string;
  auditAction: AuditAction;
  auditOperation: AuditOperation;
  platformName: string | null;
}
