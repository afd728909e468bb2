import type { Account } from '@millrace/settings';
import { type Http, Refusal } from './http.js';

export type Connection = Account<'cloudfoundry'>['connection'];

/** UAA locks a user out after a few wrong passwords, so a refused one is not tried again at once. */
const REFUSAL_MS = 300_000;

interface Tokens {
  access_token: string;
  refresh_token?: string;
  expires_in: number;
}

/** Keeps a valid token from the foundation's UAA. */
export class Login {
  private current: Promise<string> | undefined;
  private refreshToken: string | undefined;
  private token: string | undefined;
  private renewAt = Infinity;

  constructor(
    private readonly http: Http,
    private readonly connection: Connection,
    private readonly uaaUrl: () => Promise<string>,
  ) {}

  /** Any token but the one that was just `rejected`. */
  accessToken(rejected?: string): Promise<string> {
    if (!this.current || Date.now() >= this.renewAt || (rejected && rejected === this.token)) {
      [this.token, this.renewAt] = [undefined, Infinity];
      this.current = this.renew();
      this.current.catch((error: unknown) => {
        this.renewAt = Date.now() + (error instanceof Refusal ? REFUSAL_MS : 0);
      });
    }
    return this.current;
  }

  private async renew(): Promise<string> {
    const { username, password = '', clientId } = this.connection;
    const { refreshToken } = this;
    const refreshed =
      refreshToken && (await this.grant('refresh_token', { refresh_token: refreshToken }));
    const tokens =
      refreshed ||
      (await (username
        ? this.grant('password', { username, password })
        : this.grant('client_credentials')));
    if (!tokens) {
      throw new Refusal(
        `Cloud Foundry refused the login of ${username ?? clientId ?? 'an account that names no user'}.`,
        "Check the platform's username and password, or its client-id and client-secret.",
      );
    }
    this.refreshToken = tokens.refresh_token;
    // At nine tenths of its life, so that none runs out on its way.
    this.renewAt = Date.now() + tokens.expires_in * 900;
    return (this.token = tokens.access_token);
  }

  /** Undefined when UAA says no. */
  private async grant(type: string, fields = {}): Promise<Tokens | undefined> {
    // `cf` is the public client that every foundation has for its command.
    const { clientId = 'cf', clientSecret = '' } = this.connection;
    const client = [clientId, clientSecret].map(encodeURIComponent).join(':');
    const { status, text } = await this.http.send(`${await this.uaaUrl()}/oauth/token`, {
      method: 'POST',
      headers: {
        authorization: `Basic ${btoa(client)}`,
        'content-type': 'application/x-www-form-urlencoded',
      },
      body: new URLSearchParams({ grant_type: type, ...fields }).toString(),
    });
    if (status === 200) return JSON.parse(text) as Tokens;
    if ([400, 401, 403].includes(status)) return undefined;
    throw new Error(`Cloud Foundry's login service answered ${status}.`);
  }
}
