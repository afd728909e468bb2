import { type AuditEntry, MillraceError, ROLES, type TokenResource } from '@millrace/contracts';
import { Name } from '@millrace/contracts/schemas';
import { Resources } from '@millrace/service';
import { parseDuration } from '@millrace/settings';
import { addToken, listTokens, recordAudit, removeToken } from '@millrace/store';
import { Controller, Delete, Get, Post } from '@nestjs/common';
import { z } from 'zod';
import { Input, listOf } from '../http/input.js';
import { type Principal, Requires, Who } from './rules.js';
import { digestOf, newToken } from './tokens.js';

const LONGEST_LIFE_MS = 3650 * 86_400_000;

const Lifetime = z.string().transform((text, context) => {
  const ms = text === 'never' ? null : parseDuration(text) || Infinity;
  if (ms !== null && ms > LONGEST_LIFE_MS)
    context.addIssue('expected a duration of up to ten years, such as 30d, or "never"');
  return ms;
});
const Named = z.object({
  name: z.string().regex(/^\w[\w.@-]{0,99}$/, 'expected up to 100 letters, digits and ._@-'),
});
const Creating = Named.extend({
  roles: listOf(
    z
      .string()
      .transform((role) => role.toUpperCase().replace(/^ROLE_/, ''))
      .pipe(z.enum(ROLES)),
  ),
  tasks: listOf(Name).optional(),
  expiresIn: Lifetime.prefault('90d'),
});

@Controller('security/tokens')
export class TokensController {
  constructor(private readonly resources: Resources) {}

  @Get()
  @Requires('MANAGE')
  list(): Promise<TokenResource[]> {
    return listTokens(this.resources.database.pool);
  }

  /** The reply is the only place where the token is ever shown. */
  @Post()
  @Requires('MANAGE')
  async create(
    @Input(Creating) { name, roles, tasks, expiresIn }: z.output<typeof Creating>,
    @Who() who: Principal,
  ): Promise<TokenResource & { token: string }> {
    const beyond = roles.filter((role) => !who.roles.includes(role));
    if (beyond.length > 0) {
      throw new MillraceError('FORBIDDEN', {
        kind: 'forbidden',
        message: `You cannot give a role that you do not have: ${beyond.join(', ')}.`,
      });
    }
    const token = newToken();
    return this.resources.database.transaction(async (tx) => {
      const created = await addToken(tx, {
        digest: digestOf(this.resources, token),
        name,
        holder: `token:${name}`,
        roles: [...new Set(roles)],
        tasks: tasks ?? null,
        createdBy: who.name,
        expiresAt: expiresIn === null ? null : new Date(Date.now() + expiresIn),
      });
      if (!created) {
        throw new MillraceError('DUPLICATE_TOKEN', {
          kind: 'conflict',
          message: `There is already a token named ${name}.`,
          remedy: 'Revoke it first, or choose another name.',
        });
      }
      await recordAudit(tx, [auditEntry('CREATE', name, created, who)]);
      return { ...created, token };
    });
  }

  @Delete(':name')
  @Requires('MANAGE')
  revoke(@Input(Named) { name }: z.output<typeof Named>, @Who() who: Principal): Promise<void> {
    return this.resources.database.transaction(async (tx) => {
      if (!(await removeToken(tx, name))) {
        throw new MillraceError('NO_SUCH_TOKEN', {
          kind: 'not-found',
          message: `There is no token named ${name}.`,
          remedy: 'See them with "millrace token list".',
        });
      }
      await recordAudit(tx, [auditEntry('DELETE', name, {}, who)]);
    });
  }
}

function auditEntry(
  action: AuditEntry['action'],
  name: string,
  data: object,
  who: Principal,
): AuditEntry {
  return {
    operation: 'TOKEN',
    action,
    subject: name,
    data: JSON.stringify(data),
    createdBy: who.name,
  };
}
