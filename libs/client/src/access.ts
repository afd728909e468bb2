import type { TokenRequest, TokenResource } from '@millrace/contracts';
import { type Connection, path } from './connection.js';

export class AccessApi {
  constructor(private readonly connection: Connection) {}

  /** The token itself is in this reply and nowhere else. */
  createToken(request: TokenRequest): Promise<TokenResource & { token: string }> {
    return this.connection.json('POST', '/security/tokens', { body: request });
  }

  listTokens(): Promise<TokenResource[]> {
    return this.connection.json('GET', '/security/tokens');
  }

  async revokeToken(name: string): Promise<void> {
    return this.connection.json('DELETE', path`/security/tokens/${name}`);
  }

  /** Needs no token. */
  info(): Promise<{
    authenticated: boolean;
    username: string | null;
    roles: string[];
    identityProvider: boolean;
  }> {
    return this.connection.json('GET', '/security/info');
  }

  /** Ends a login through the identity provider, with the code that the browser was given. */
  tokenForCode(code: string): Promise<{ token: string; expiresAt: string }> {
    return this.connection.json('POST', '/security/oidc/token', { body: { code } });
  }
}
