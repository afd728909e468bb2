import type { Caller } from '@millrace/launch';
import type { TaskIdentity } from '@millrace/service';
import { createParamDecorator, type ExecutionContext, SetMetadata } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';

export const ROLES = [
  'VIEW',
  'CREATE',
  'MODIFY',
  'DEPLOY',
  'DESTROY',
  'SCHEDULE',
  'MANAGE',
] as const;
export type Role = (typeof ROLES)[number];

export interface Principal extends Caller {
  roles: readonly Role[];
  /** Set when the caller is a running task, which has no roles. */
  task?: TaskIdentity;
}

export interface AccessRule {
  role: Role | 'none';
  /** Also open to the task whose execution is the route's `:id` or `:ids`, or is the parent of it. */
  ownTask?: boolean;
}

export const ACCESS_RULE = 'millrace:access';

/** A route without this is denied to everyone. */
export function Requires(
  role: AccessRule['role'],
  options: Omit<AccessRule, 'role'> = {},
): MethodDecorator {
  return SetMetadata(ACCESS_RULE, { role, ...options });
}

export type AuthenticatedRequest = FastifyRequest & { principal?: Principal };

export const Who = createParamDecorator(
  (_: unknown, context: ExecutionContext) =>
    context.switchToHttp().getRequest<AuthenticatedRequest>().principal,
);
