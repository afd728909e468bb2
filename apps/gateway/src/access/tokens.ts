import { Resources, sameSecret, sign } from '@millrace/service';
import { ensureToken } from '@millrace/settings';
import { Injectable } from '@nestjs/common';
import { type Principal, ROLES } from './rules.js';

export const OWNER: Principal = { name: 'admin', roles: ROLES, mayDefine: true };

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

/** The tokens that people use. A session knows its token only by the digest. */
@Injectable()
export class Tokens {
  private readonly ownerDigest: string | undefined;

  constructor(private readonly resources: Resources) {
    const { auth, token, dataDir } = resources.settings;
    this.ownerDigest = auth ? digestOf(resources, token ?? ensureToken(dataDir)) : undefined;
  }

  holderOf(token: string): Principal | undefined {
    return this.holderOfDigest(digestOf(this.resources, token));
  }

  holderOfDigest(digest: string): Principal | undefined {
    return this.ownerDigest && sameSecret(digest, this.ownerDigest) ? OWNER : undefined;
  }
}
