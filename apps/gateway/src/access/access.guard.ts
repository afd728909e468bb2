import { MillraceError } from '@millrace/contracts';
import { readTaskToken, Resources, type TaskIdentity } from '@millrace/service';
import { findExecutions } from '@millrace/store';
import { type CanActivate, type ExecutionContext, Injectable } from '@nestjs/common';
import { HttpAdapterHost, Reflector } from '@nestjs/core';
import type { FastifyAdapter } from '@nestjs/platform-fastify';
import { originCheck } from './origin.js';
import {
  ACCESS_RULE,
  type AccessRule,
  type AuthenticatedRequest,
  type Principal,
} from './rules.js';
import { SESSION_PATH } from './session.controller.js';
import { isFromScript, Sessions } from './sessions.js';
import { OWNER, tokenIn, Tokens } from './tokens.js';

const LARGEST_LOGIN = 4096;

@Injectable()
export class AccessGuard implements CanActivate {
  constructor(
    private readonly resources: Resources,
    private readonly reflector: Reflector,
    private readonly tokens: Tokens,
    sessions: Sessions,
    { httpAdapter }: HttpAdapterHost<FastifyAdapter>,
  ) {
    const checkOrigin = originCheck(resources.settings);
    const fastify = httpAdapter.getInstance();
    // A hook, because Nest's guards run only after the body is read, and a stranger's should not be.
    fastify.addHook('onRequest', async (request: AuthenticatedRequest) => {
      checkOrigin(request);
      request.principal =
        this.identify(request.headers.authorization) ?? (await sessions.holderOf(request));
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

  canActivate(context: ExecutionContext): boolean | Promise<boolean> {
    const request = context.switchToHttp().getRequest<AuthenticatedRequest>();
    const rule = this.reflector.get<AccessRule | undefined>(ACCESS_RULE, context.getHandler());
    if (rule?.role === 'none') return true;
    if (!request.principal) throw this.unauthenticated(request);
    const { roles, task } = request.principal;
    if (rule && roles.includes(rule.role)) return true;
    if (rule?.ownTask && task)
      return this.checkOwnBusiness(task, request.params as Record<string, string>);
    throw notOwnBusiness();
  }

  private identify(authorization: string | undefined): Principal | undefined {
    const token = tokenIn(authorization);
    const holder = this.tokens.holderOf(token);
    if (holder) return holder;
    const task = readTaskToken(this.resources.installation.signingKey, token);
    if (task) return { name: `execution ${task.executionId}`, roles: [], mayDefine: false, task };
    return this.resources.settings.auth ? undefined : { ...OWNER, name: null };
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
        ? 'The token is not the one that this server takes.'
        : 'This request needs a token.',
      remedy:
        'Set MILLRACE_TOKEN, or send it as a bearer token. It is in the file "token" in the server\'s data directory.',
    });
  }
}

function isLogin({ method, routeOptions, headers }: AuthenticatedRequest): boolean {
  const isSmall = Number(headers['content-length']) <= LARGEST_LOGIN;
  return method === 'POST' && routeOptions.url === SESSION_PATH && isSmall;
}

function notOwnBusiness(): MillraceError {
  return new MillraceError('FORBIDDEN', {
    kind: 'forbidden',
    message:
      "This token does not allow the request. A task's token is good only for its own execution and its children.",
  });
}
