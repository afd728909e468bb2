import type { Grant, Role } from '@millrace/contracts';
import type { Caller } from '@millrace/launch';
import type { TaskIdentity } from '@millrace/service';
import { createParamDecorator, type ExecutionContext, SetMetadata } from '@nestjs/common';
import type { FastifyRequest } from 'fastify';

export type { Role };

export interface Principal extends Caller, Grant {
  /** Set when the caller is a running task, which has no roles. */
  task?: TaskIdentity;
}

export function principalOf(name: string | null, { roles, tasks }: Grant): Principal {
  return { name, roles, tasks, mayDefine: roles.includes('CREATE') };
}

/** Which task a route is about, for a grant that covers only some tasks. */
export type TaskScope =
  /** It shows and changes nothing of any task. */
  | 'none'
  /** The handler keeps to `principal.tasks` itself. */
  | 'filtered'
  /** The task of this parameter: a task's name, or an execution, job execution, job instance or schedule. */
  | { [Kind in 'name' | 'execution' | 'externalId' | 'job' | 'jobInstance' | 'schedule']?: string };

export interface AccessRule {
  /** `none` needs no login, and `any` no particular role. */
  role: Role | 'any' | 'none';
  /** Without it, the route is denied to a grant that covers only some tasks. */
  tasks?: TaskScope;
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
