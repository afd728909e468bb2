import { randomBytes } from 'node:crypto';
import fastifyCookie from '@fastify/cookie';
import { MillraceError } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import { addLogin, findSession, recordAudit, takeLogin } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import { LoginLimit } from './login-limit.js';
import type { Principal } from './rules.js';
import { digestOf, Tokens } from './tokens.js';

const LINK_SECONDS = 3600;
const SESSION_SECONDS = 7 * 24 * 3600;

interface Proof {
  token?: string;
  code?: string;
}

const newSecret = (): string => randomBytes(24).toString('base64url');

/** Another site cannot add this header, as the gateway grants no cross-origin request. */
export function isFromScript({ headers }: FastifyRequest): boolean {
  return headers['x-requested-with'] === 'XMLHttpRequest';
}

/** Browsers' sessions. They are in the store, so every gateway knows them, restarted or not. */
@Injectable()
export class Sessions {
  /** Servers on one host share their cookies whatever their ports, so the name tells them apart. */
  private readonly cookieName: string;

  constructor(
    private readonly resources: Resources,
    private readonly tokens: Tokens,
    private readonly limit: LoginLimit,
    { httpAdapter }: HttpAdapterHost<FastifyAdapter>,
  ) {
    void httpAdapter.getInstance().register(fastifyCookie, { hook: false });
    this.cookieName = `millrace-${resources.installation.id.slice(0, 8)}`;
  }

  async holderOf(request: FastifyRequest): Promise<Principal | undefined> {
    const digest = this.digestIn(request);
    if (!digest || (request.method !== 'GET' && !isFromScript(request))) return undefined;
    const tokenDigest = await findSession(this.resources.database.pool, digest);
    return tokenDigest ? this.tokens.holderOfDigest(tokenDigest) : undefined;
  }

  /** The path of a link that logs in once, as the holder of the token. */
  async link(token: string): Promise<string> {
    if (!this.resources.settings.auth) return '/dashboard/';
    // A fragment reaches neither a proxy's log nor a chat program that previews the link.
    return `/dashboard/#login=${await this.oneTimeCode(token)}`;
  }

  async oneTimeCode(token: string): Promise<string> {
    const { resources } = this;
    const tokenDigest = digestOf(resources, token);
    if (!(await this.tokens.holderOfDigest(tokenDigest))) throw wrongToken();
    const code = newSecret();
    await addLogin(resources.database.pool, {
      digest: digestOf(resources, code),
      kind: 'link',
      tokenDigest,
      seconds: LINK_SECONDS,
    });
    return code;
  }

  /** Returns the value for `Set-Cookie`. */
  async open(request: FastifyRequest, proof: Proof): Promise<string> {
    const { tokenDigest } = await this.admit(request, proof);
    const secret = newSecret();
    const digest = digestOf(this.resources, secret);
    await addLogin(this.resources.database.pool, {
      digest,
      kind: 'session',
      tokenDigest,
      seconds: SESSION_SECONDS,
    });
    return this.cookie(request, secret, SESSION_SECONDS);
  }

  /** Trades the code of a login through the identity provider for a token. */
  async tokenFor(
    request: FastifyRequest,
    code: string,
  ): Promise<{ token: string; expiresAt: Date }> {
    const { tokenDigest } = await this.admit(request, { code });
    const traded = await this.tokens.replaceLogin(tokenDigest);
    if (!traded) throw spentLink();
    return traded;
  }

  /** Returns the value for `Set-Cookie`. */
  async close(request: FastifyRequest): Promise<string> {
    const digest = this.digestIn(request);
    if (digest) await takeLogin(this.resources.database.pool, digest, 'session');
    return this.cookie(request, '', 0);
  }

  private async admit(
    request: FastifyRequest,
    { code, token = '' }: Proof,
  ): Promise<{ tokenDigest: string }> {
    const { pool } = this.resources.database;
    const digest = digestOf(this.resources, code ?? token);
    const admitted = await this.limit.attempt(request.ip, digest, async () => {
      const tokenDigest = code ? await takeLogin(pool, digest, 'link') : digest;
      const holder = tokenDigest && (await this.tokens.holderOfDigest(tokenDigest));
      return holder ? { holder, tokenDigest } : undefined;
    });
    if (!admitted) throw code ? spentLink() : wrongToken();
    const { name } = admitted.holder;
    const data = `By ${code ? 'link' : 'token'}, from ${request.ip}`;
    await recordAudit(pool, [
      { operation: 'LOGIN', action: 'LOGIN_SUCCESS', subject: name ?? '', data, createdBy: name },
    ]);
    return admitted;
  }

  private digestIn({ headers, server }: FastifyRequest): string | undefined {
    const secret = headers.cookie && server.parseCookie(headers.cookie)[this.cookieName];
    return secret && digestOf(this.resources, secret);
  }

  private cookie({ headers, server }: FastifyRequest, value: string, maxAge: number): string {
    // Behind a proxy that ends TLS, only the page's origin shows that the browser uses it.
    const secure = headers.origin?.startsWith('https:') ?? false;
    const options = { httpOnly: true, sameSite: 'strict', path: '/', secure, maxAge } as const;
    return server.serializeCookie(this.cookieName, value, options);
  }
}

function spentLink(): MillraceError {
  return new MillraceError('LOGIN_LINK_SPENT', {
    kind: 'unauthenticated',
    message: 'This login link has been used, or is more than an hour old.',
    remedy: 'Log in with a token instead.',
  });
}

function wrongToken(): MillraceError {
  return new MillraceError('UNAUTHENTICATED', {
    kind: 'unauthenticated',
    message: 'The token is not one that this server takes.',
    remedy: 'The first token is in the file "token" in the server\'s data directory.',
  });
}
