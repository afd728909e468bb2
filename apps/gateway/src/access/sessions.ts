import { randomBytes } from 'node:crypto';
import fastifyCookie from '@fastify/cookie';
import { MillraceError } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import { addLogin, findSession, recordAudit, takeLogin } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { HttpAdapterHost } from '@nestjs/core';
import type { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';
import type { Principal } from './rules.js';
import { digestOf, Tokens } from './tokens.js';

const LINK_SECONDS = 3600;
const SESSION_SECONDS = 7 * 24 * 3600;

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
    const { resources } = this;
    if (!resources.settings.auth) return '/dashboard/';
    if (!this.tokens.holderOf(token)) throw wrongToken();
    const code = newSecret();
    await addLogin(resources.database.pool, {
      digest: digestOf(resources, code),
      kind: 'link',
      tokenDigest: digestOf(resources, token),
      seconds: LINK_SECONDS,
    });
    // A fragment reaches neither a proxy's log nor a chat program that previews the link.
    return `/dashboard/#login=${code}`;
  }

  /** Returns the value for `Set-Cookie`. */
  open(request: FastifyRequest, proof: { token?: string; code?: string }): Promise<string> {
    const { resources } = this;
    return resources.database.transaction(async (tx) => {
      const tokenDigest = proof.code
        ? await takeLogin(tx, digestOf(resources, proof.code), 'link')
        : digestOf(resources, proof.token ?? '');
      const holder = tokenDigest && this.tokens.holderOfDigest(tokenDigest);
      if (!holder) throw proof.code ? spentLink() : wrongToken();
      const secret = newSecret();
      const digest = digestOf(resources, secret);
      await addLogin(tx, { digest, kind: 'session', tokenDigest, seconds: SESSION_SECONDS });
      await recordAudit(tx, [
        {
          operation: 'LOGIN',
          action: 'LOGIN_SUCCESS',
          subject: holder.name ?? '',
          data: `By ${proof.code ? 'link' : 'token'}, from ${request.ip}`,
          createdBy: holder.name,
        },
      ]);
      return this.cookie(request, secret, SESSION_SECONDS);
    });
  }

  /** Returns the value for `Set-Cookie`. */
  async close(request: FastifyRequest): Promise<string> {
    const digest = this.digestIn(request);
    if (digest) await takeLogin(this.resources.database.pool, digest, 'session');
    return this.cookie(request, '', 0);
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
