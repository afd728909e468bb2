import { MillraceError } from '@millrace/contracts';
import { readTaskToken, Resources, type TaskIdentity } from '@millrace/service';
import { findExecutions } from '@millrace/store';
import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import { HttpAdapterHost, Reflector } from '@nestjs/core';
import type { FastifyAdapter } from '@nestjs/platform-fastify';
import { parametersOf } from '../http/input.js';
import { LoginLimit } from './login-limit.js';
import { OPEN_ID_PATH } from './open-id.controller.js';
import { originCheck } from './origin.js';
import {
  ACCESS_RULE,
  type AccessRule,
  type AuthenticatedRequest,
  type Principal,
  principalOf,
} from './rules.js';
import { SESSION_PATH } from './session.controller.js';
import { isFromScript, Sessions } from './sessions.js';
import { checkScope } from './task-scope.js';
import { digestOf, OWNER, tokenIn, Tokens } from './tokens.js';

const LARGEST_LOGIN = 4096;

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(
    private readonly resources: Resources,
    private readonly reflector: Reflector,
    private readonly tokens: Tokens,
    private readonly limit: LoginLimit,
    sessions: Sessions,
    { httpAdapter }: HttpAdapterHost<FastifyAdapter>,
  ) {
    const checkOrigin = originCheck(resources.settings);
    const fastify = httpAdapter.getInstance();
    // A hook, because Nest's guards run only after the body is read, and a stranger's should not be.
    fastify.addHook('onRequest', async (request: AuthenticatedRequest) => {
      checkOrigin(request);
      request.principal = (await this.identify(request)) ?? (await sessions.holderOf(request));
      if (!request.principal && request.method !== 'GET' && !isLogin(request))
        throw this.unauthenticated(request);
    });
    // The challenge would make the browser open its own password box over the dashboard.
    fastify.addHook('onSend', (request, reply, payload, done) => {
      if (isFromScript(request) || request.headers.accept === 'text/event-stream')
        void reply.removeHeader('WWW-Authenticate');
      done(null, payload);
    });
  }

  async canActivate(context: ExecutionContext): Promise<boolean> {
    const request = context.switchToHttp().getRequest<AuthenticatedRequest>();
    const rule = this.reflector.get<AccessRule | undefined>(ACCESS_RULE, context.getHandler());
    if (rule?.role === 'none') return true;
    const { principal } = request;
    if (!principal) throw this.unauthenticated(request);
    if (principal.task) {
      if (!rule?.ownTask) throw notOwnBusiness();
      return this.checkOwnBusiness(principal.task, request.params as Record<string, string>);
    }
    if (!rule || !(rule.role === 'any' || principal.roles.includes(rule.role)))
      throw lacksRole(rule);
    if (principal.tasks)
      await checkScope(this.resources.database.pool, principal, rule.tasks, parametersOf(request));
    return true;
  }

  private async identify({ headers, ip }: AuthenticatedRequest): Promise<Principal | undefined> {
    const { resources } = this;
    const token = tokenIn(headers.authorization);
    const task = readTaskToken(resources.installation.signingKey, token);
    if (task)
      return { ...principalOf(`execution ${task.executionId}`, { roles: [], tasks: [] }), task };
    if (!resources.settings.auth) return { ...OWNER, name: null };
    return token
      ? this.limit.attempt(ip, digestOf(resources, token), () => this.tokens.holderOf(token))
      : undefined;
  }

  private async checkOwnBusiness(
    task: TaskIdentity,
    params: Record<string, string>,
  ): Promise<true> {
    const ids = (params.id ?? params.ids ?? '').split(',').map(Number);
    if (!ids.every((id) => Number.isSafeInteger(id) && id > 0)) throw notOwnBusiness();
    const found = await findExecutions(this.resources.database.pool, [task.executionId, ...ids]);
    const own = found.find(({ id }) => id === task.executionId);
    if (own?.attempt !== task.attempt || !['starting', 'running', 'lost'].includes(own.state)) {
      throw new MillraceError('TASK_TOKEN_EXPIRED', {
        kind: 'unauthenticated',
        message: "This task's token ended with its attempt.",
      });
    }
    const allowed = new Set(
      found.filter(({ id, parentId }) => id === own.id || parentId === own.id).map(({ id }) => id),
    );
    if (!ids.every((id) => allowed.has(id))) throw notOwnBusiness();
    return true;
  }

  private unauthenticated({ headers }: AuthenticatedRequest): MillraceError {
    return new MillraceError('UNAUTHENTICATED', {
      kind: 'unauthenticated',
      message: headers.authorization
        ? 'The token is not one that this server takes. It may have expired, or been revoked.'
        : 'This request needs a token.',
      remedy:
        'Set MILLRACE_TOKEN, or send it as a bearer token. It is in the file "token" in the server\'s data directory.',
    });
  }
}

function isLogin({ method, routeOptions, headers }: AuthenticatedRequest): boolean {
  const isSmall = Number(headers['content-length']) <= LARGEST_LOGIN;
  return (
    method === 'POST' &&
    [SESSION_PATH, `${OPEN_ID_PATH}/token`].includes(routeOptions.url ?? '') &&
    isSmall
  );
}

function lacksRole(rule: AccessRule | undefined): MillraceError {
  return new MillraceError('FORBIDDEN', {
    kind: 'forbidden',
    message: rule ? `This request needs the role ${rule.role}.` : 'This route is open to nobody.',
    remedy: rule && 'Ask for a token that has it.',
  });
}

function notOwnBusiness(): MillraceError {
  return new MillraceError('FORBIDDEN', {
    kind: 'forbidden',
    message:
      "This token does not allow the request. A task's token is good only for its own execution and its children.",
  });
}
