import { describeError, MillraceError } from '@millrace/contracts';
import { Resources } from '@millrace/service';
import { Injectable } from '@nestjs/common';
import type { IdentityProvider } from './identity-provider.js';
import type { Principal } from './rules.js';

/** The identity provider, if one is configured. Its libraries load, and it is asked, on first use. */
@Injectable()
export class OpenId {
  private discovered: Promise<IdentityProvider> | undefined;

  constructor(private readonly resources: Resources) {}

  async holderOf(token: string): Promise<Principal | undefined> {
    const isJwt = /^eyJ[\w-]+\.[\w-]+\.[\w-]+$/.test(token);
    return isJwt && this.resources.settings.oidcIssuer
      ? (await this.provider()).holderOf(token)
      : undefined;
  }

  async provider(): Promise<IdentityProvider> {
    const { oidcIssuer: issuer, oidcClientId: clientId } = this.resources.settings;
    if (!issuer || !clientId) {
      throw new MillraceError('NO_IDENTITY_PROVIDER', {
        kind: 'not-found',
        message: 'This server has no identity provider.',
        remedy: 'Use a token, or start the server with --oidc-issuer and --oidc-client-id.',
      });
    }
    return (this.discovered ??= import('./identity-provider.js')
      .then(({ IdentityProvider }) =>
        IdentityProvider.discover(issuer, clientId, this.resources.settings),
      )
      .catch((cause: unknown) => {
        this.discovered = undefined;
        throw providerUnreachable(issuer, cause);
      }));
  }
}

export function providerUnreachable(issuer: string, cause: unknown): MillraceError {
  return new MillraceError('IDENTITY_PROVIDER_UNREACHABLE', {
    kind: 'unavailable',
    message: `Cannot use the identity provider at ${issuer}: ${describeError(cause)}.`,
    remedy: "Check --oidc-issuer. Millrace's own tokens work meanwhile.",
  });
}
