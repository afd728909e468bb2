import type { OverviewResource, RunCounts, SecurityInfo } from '@millrace/contracts';
import type { Connection } from './connection.js';

/** What a web page needs besides the rest of the API. */
export class DashboardApi {
  constructor(private readonly connection: Connection) {}

  security(): Promise<SecurityInfo> {
    return this.connection.json('GET', '/security/info');
  }

  /** Sets the session cookie, given a token or the code of a login link. */
  logIn(proof: { token: string } | { code: string }): Promise<void> {
    return this.connection.json('POST', '/security/session', { body: proof });
  }

  /** A link to the dashboard that logs in once, within an hour, with this client's token. */
  async loginLink(): Promise<string> {
    const { path } = await this.connection.json<{ path: string }>('POST', '/security/session/link');
    return this.connection.url + path;
  }

  logOut(): Promise<void> {
    return this.connection.json('DELETE', '/security/session');
  }

  /** What runs now, and what failed in the last hours. */
  overview(hours: number): Promise<OverviewResource> {
    return this.connection.json('GET', '/overview', { query: { hours } });
  }

  /** The last hours in about 24 slices, the oldest first. */
  runsOverTime(hours: number): Promise<RunCounts[]> {
    return this.connection.json('GET', '/overview/runs', { query: { hours } });
  }
}
