import {
  AUDIT_ACTIONS,
  AUDIT_OPERATIONS,
  type AuditRecordResource,
  type HalPage,
  MillraceError,
} from '@millrace/contracts';
import {
  Database,
  findAuditRecord,
  listAuditRecords,
  type StoredAuditRecord,
} from '@millrace/store';
import { Controller, Get } from '@nestjs/common';
import { z } from 'zod';
import { Requires } from '../access/rules.js';
import { Id, Input, listOf, paging, Time } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';

const Listing = z.object({
  ...paging,
  actions: listOf(z.enum(AUDIT_ACTIONS)).optional(),
  operations: listOf(z.enum(AUDIT_OPERATIONS)).optional(),
  fromDate: Time.optional(),
  toDate: Time.optional(),
});
const Reading = z.object({ id: Id });

@Controller('audit-records')
export class AuditController {
  constructor(private readonly database: Database) {}

  @Get()
  @Requires('VIEW')
  async list(
    @Input(Listing) input: z.output<typeof Listing>,
    @Linker() hal: Hal,
  ): Promise<HalPage<AuditRecordResource>> {
    if (input.fromDate && input.toDate && input.fromDate > input.toDate) {
      throw new MillraceError('INVALID_DATE_RANGE', {
        kind: 'invalid',
        message: 'The fromDate cannot be after the toDate.',
      });
    }
    return hal.page(
      'auditRecordResourceList',
      await listAuditRecords(this.database, input),
      input,
      (record) => resource(record, hal),
    );
  }

  @Get('audit-action-types')
  @Requires('VIEW')
  actionTypes(): object[] {
    return AUDIT_ACTIONS.map(typeOf).map((type) => {
      const description =
        type.key === 'LOGIN_SUCCESS' ? 'Successful login' : `${type.name} an Entity`;
      return { ...type, description, nameWithDescription: `${type.name} (${description})` };
    });
  }

  @Get('audit-operation-types')
  @Requires('VIEW')
  operationTypes(): object[] {
    return AUDIT_OPERATIONS.map(typeOf);
  }

  @Get(':id')
  @Requires('VIEW')
  async get(
    @Input(Reading) { id }: z.output<typeof Reading>,
    @Linker() hal: Hal,
  ): Promise<AuditRecordResource> {
    const record = await findAuditRecord(this.database, id);
    if (record) return resource(record, hal);
    throw new MillraceError('NO_SUCH_AUDIT_RECORD', {
      kind: 'not-found',
      message: `Could not find audit record with id ${id}`,
    });
  }
}

function typeOf(key: string, index: number): { id: number; name: string; key: string } {
  const name = key
    .toLowerCase()
    .replaceAll('_', ' ')
    .replace(/\b./g, (letter) => letter.toUpperCase());
  return { id: (index + 1) * 100, name, key };
}

function resource(record: StoredAuditRecord, hal: Hal): AuditRecordResource {
  const shown = {
    auditRecordId: Number(record.id),
    createdBy: record.createdBy,
    correlationId: record.subject,
    auditData: record.data,
    createdOn: record.createdAt.toISOString(),
    auditAction: record.action,
    auditOperation: record.operation,
    platformName: record.platform ?? null,
  };
  return hal.withSelf(shown, 'audit-records', record.id);
}
