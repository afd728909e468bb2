import { describeError, MillraceError, ROLES } from '@millrace/contracts';
import type { Settings } from '@millrace/settings';
import { createRemoteJWKSet, errors, jwtVerify, type JWTVerifyGetKey } from 'jose';
import * as oidc from 'openid-client';
import { providerUnreachable } from './open-id.js';
import { type Principal, principalOf } from './rules.js';

/** What a browser must bring back, unchanged, from the provider's login page. */
export interface PendingLogin {
  state: string;
  verifier: string;
}

export class IdentityProvider {
  private readonly keys: JWTVerifyGetKey;

  private constructor(
    private readonly config: oidc.Configuration,
    private readonly settings: Settings,
  ) {
    this.keys = createRemoteJWKSet(new URL(config.serverMetadata().jwks_uri ?? ''));
  }

  static async discover(
    issuer: string,
    clientId: string,
    settings: Settings,
  ): Promise<IdentityProvider> {
    const url = new URL(issuer);
    const { oidcClientSecret: secret } = settings;
    const execute = /^(localhost|127\.[\d.]+|\[::1\])$/.test(url.hostname)
      ? [oidc.allowInsecureRequests]
      : [];
    const config = await oidc.discovery(
      url,
      clientId,
      secret,
      secret ? oidc.ClientSecretBasic(secret) : oidc.None(),
      { execute, timeout: 10 },
    );
    return new IdentityProvider(config, settings);
  }

  /** Undefined for a token that is forged, expired, or meant for another audience. */
  async holderOf(token: string): Promise<Principal | undefined> {
    const { issuer } = this.config.serverMetadata();
    const audience = this.settings.oidcAudience ?? this.config.clientMetadata().client_id;
    try {
      return this.principalOf(
        (
          await jwtVerify(token, this.keys, {
            issuer,
            audience,
            requiredClaims: ['exp', 'sub'],
            clockTolerance: 30,
          })
        ).payload,
      );
    } catch (error) {
      const isOutage =
        !(error instanceof errors.JOSEError) ||
        ['ERR_JOSE_GENERIC', 'ERR_JWKS_TIMEOUT'].includes(error.code);
      if (isOutage) throw providerUnreachable(issuer, error);
      return undefined;
    }
  }

  async beginLogin(redirectUri: string): Promise<PendingLogin & { url: string }> {
    const [state, verifier] = [oidc.randomState(), oidc.randomPKCECodeVerifier()];
    const url = oidc.buildAuthorizationUrl(this.config, {
      redirect_uri: redirectUri,
      scope: this.settings.oidcScopes.join(' '),
      state,
      code_challenge: await oidc.calculatePKCECodeChallenge(verifier),
      code_challenge_method: 'S256',
    });
    return { state, verifier, url: url.href };
  }

  async finishLogin(callback: URL, { state, verifier }: PendingLogin): Promise<Principal> {
    try {
      const checks = { expectedState: state, pkceCodeVerifier: verifier, idTokenExpected: true };
      const tokens = await oidc.authorizationCodeGrant(this.config, callback, checks);
      const claims = tokens.claims();
      // Providers differ in where they put claims, and OpenID Connect's default is the user info.
      const asksUserInfo =
        claims &&
        this.config.serverMetadata().userinfo_endpoint &&
        claimAt(claims, this.settings.oidcRolesClaim) === undefined;
      return this.principalOf({
        ...(asksUserInfo &&
          (await oidc.fetchUserInfo(this.config, tokens.access_token, claims.sub))),
        ...claims,
      });
    } catch (cause) {
      throw new MillraceError('LOGIN_FAILED', {
        kind: 'forbidden',
        message: `The login failed: ${describeError(cause)}.`,
        remedy: 'Start it again.',
      });
    }
  }

  private principalOf(claims: Record<string, unknown>): Principal {
    const given = wordsOf(claimAt(claims, this.settings.oidcRolesClaim)).map((role) =>
      role.replace(/^(ROLE_|dataflow\.|millrace\.)/i, '').toUpperCase(),
    );
    const tasks = claimAt(claims, this.settings.oidcTasksClaim);
    const name = `oidc:${String(claims.preferred_username ?? claims.email ?? claims.sub)}`;
    return principalOf(name, {
      roles: ROLES.filter((role) => given.includes(role)),
      tasks: tasks == null ? null : wordsOf(tasks),
    });
  }
}

/** By its whole name, which may hold dots, or else by a path such as `realm_access.roles`. */
function claimAt(claims: Record<string, unknown>, name: string): unknown {
  return (
    claims[name] ??
    name
      .split('.')
      .reduce<unknown>((within, key) => (Object(within) as Record<string, unknown>)[key], claims)
  );
}

function wordsOf(claim: unknown): string[] {
  const words: unknown[] =
    typeof claim === 'string' ? claim.split(/[\s,]+/) : Array.isArray(claim) ? claim : [];
  return words.filter((word) => typeof word === 'string');
}
