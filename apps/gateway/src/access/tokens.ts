import { randomBytes } from 'node:crypto';
import { ROLES } from '@millrace/contracts';
import { batchedLookUp, Resources, sameSecret, sign } from '@millrace/service';
import { ensureToken } from '@millrace/settings';
import { addToken, findValidTokens, replaceLoginToken } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { OpenId } from './open-id.js';
import { type Principal, principalOf } from './rules.js';

const PREFIX = 'millrace_';
const LOGIN_HOURS = 12;

export const OWNER = principalOf('admin', { roles: ROLES, tasks: null });

/** A bearer token, or the password of HTTP Basic. */
export function tokenIn(authorization = ''): string {
  const [, scheme = '', credentials = ''] = /^(\w+) +(.*)$/.exec(authorization) ?? [];
  const basic = /^basic$/i.test(scheme) ? Buffer.from(credentials, 'base64').toString() : undefined;
  return basic?.slice(basic.indexOf(':') + 1) ?? credentials;
}

/** What is stored in place of a token, a session's cookie or a link's code. */
export function digestOf({ installation }: Resources, secret: string): string {
  return sign(installation.signingKey, `digest.${secret}`);
}

/** The prefix lets a secret scanner recognise one. */
export function newToken(): string {
  return PREFIX + randomBytes(32).toString('base64url');
}

/** The tokens that people use. A session knows its token only by the digest. */
@Injectable()
export class Tokens {
  private readonly ownerDigest: string | undefined;

  // Read at every request, so that a revocation holds at once on every gateway.
  private readonly findStored = batchedLookUp(
    (digests: string[]) => findValidTokens(this.resources.database.pool, digests),
    ({ digest }) => digest,
  );

  constructor(
    private readonly resources: Resources,
    private readonly openId: OpenId,
  ) {
    const { auth, token, dataDir } = resources.settings;
    this.ownerDigest = auth ? digestOf(resources, token ?? ensureToken(dataDir)) : undefined;
  }

  async holderOf(token: string): Promise<Principal | undefined> {
    const digest = digestOf(this.resources, token);
    if (token.startsWith(PREFIX) || this.isOwner(digest)) return this.holderOfDigest(digest);
    return this.openId.holderOf(token);
  }

  async holderOfDigest(digest: string): Promise<Principal | undefined> {
    if (this.isOwner(digest)) return OWNER;
    const stored = await this.findStored(digest);
    return stored && principalOf(stored.holder, stored);
  }

  /** A token for someone whom the identity provider has vouched for. */
  async forLogin({ name, roles, tasks }: Principal): Promise<string> {
    const token = newToken();
    await addToken(this.resources.database.pool, {
      digest: digestOf(this.resources, token),
      name: null,
      holder: name ?? '',
      roles,
      tasks,
      createdBy: name,
      expiresAt: new Date(Date.now() + LOGIN_HOURS * 3_600_000),
    });
    return token;
  }

  /** Gives such a login a new token, as only a digest of its first is kept. It ends when it would have. */
  async replaceLogin(digest: string): Promise<{ token: string; expiresAt: Date } | undefined> {
    const token = newToken();
    const expiresAt = await replaceLoginToken(
      this.resources.database.pool,
      digest,
      digestOf(this.resources, token),
    );
    return expiresAt && { token, expiresAt };
  }

  private isOwner(digest: string): boolean {
    return this.ownerDigest !== undefined && sameSecret(digest, this.ownerDigest);
  }
}
