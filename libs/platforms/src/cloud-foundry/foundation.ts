import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { PlatformSettings } from '@millrace/settings';
import { FormData } from 'undici';
import { DeployerProperties } from '../remote/deployer-properties.js';
import { Http, Refusal, type Reply, type Sending } from './http.js';
import { type Connection, Login } from './login.js';
import { timeout } from './options.js';
import { RateLimit } from './rate-limit.js';

const PAGE_SIZE = '1000';

export interface Resource {
  guid: string;
  name: string;
}

interface Page<T> {
  pagination: { total_results: number; next: { href: string } | null };
  resources: T[];
}

type Links = Partial<Record<'uaa' | 'log_cache', { href: string } | null>>;
type Query = Record<string, string>;

export const relationTo = (guid: string): object => ({ data: { guid } });

/** A name as a filter must write it, since a comma would separate two. */
export const named = (name: string): Query => ({ names: name.replaceAll(',', '%2C') });

/** One account's way to the v3 API: its login, its space, paging and the rate limit. */
export class Foundation {
  readonly rateLimit = new RateLimit();
  readonly accountName: string;
  readonly connection: Connection;
  readonly pollMs: number;
  private readonly closing = new AbortController();
  readonly closed = this.closing.signal;
  private readonly url: string;
  private readonly apiTimeoutMs: number;
  private readonly http: Http;
  private readonly login: Login;
  private links: Links | undefined;
  private spaceGuid: string | undefined;

  constructor(account: PlatformSettings) {
    this.accountName = account.name;
    this.connection = account.connection as Connection;
    this.url = String(this.connection.url).replace(/\/+$/, '');
    this.pollMs = this.connection.pollInterval ?? 2000;
    const properties = new DeployerProperties(account.deployerProperties);
    this.apiTimeoutMs = properties.read(timeout, 'cloudfoundry.apiTimeout') ?? 360_000;
    this.http = new Http(this.connection.skipSslValidation ?? false, this.apiTimeoutMs);
    this.login = new Login(this.http, this.connection, () => this.link('uaa'));
    setMaxListeners(0, this.closed);
  }

  async space(): Promise<string> {
    if (this.spaceGuid) return this.spaceGuid;
    const { org = '', space = '' } = this.connection;
    const [owner] = await this.list('/v3/organizations', named(org));
    const [found] = owner
      ? await this.list('/v3/spaces', { ...named(space), organization_guids: owner.guid })
      : [];
    if (found) return (this.spaceGuid = found.guid);
    throw new Refusal(
      `Cloud Foundry shows this login no ${owner ? `space "${space}" in the ` : ''}org "${org}".`,
      'Check the names, and give the login the role SpaceDeveloper.',
    );
  }

  async call<T = Resource>(method: Sending['method'], path: string, body?: object): Promise<T> {
    const { text } = await this.request(method, this.url + path, body);
    return JSON.parse(text) as T;
  }

  /** For what the API may finish in a job. */
  async complete(method: Sending['method'], path: string, body?: object): Promise<void> {
    const { location } = (await this.request(method, this.url + path, body)).headers;
    if (!location) return;
    const job = await this.waitFor<{ state: string; errors: { detail: string }[] }>(
      new URL(String(location)).pathname,
      ({ state }) => state === 'COMPLETE' || state === 'FAILED',
    );
    if (job.state === 'FAILED')
      throw new Refusal(`Cloud Foundry failed at ${method} ${path}: ${job.errors[0]?.detail}`);
  }

  async list<T = Resource>(path: string, query: Query): Promise<T[]> {
    const all: T[] = [];
    let search: string | undefined = `?${new URLSearchParams({ ...query, per_page: PAGE_SIZE })}`;
    while (search) {
      const { resources, pagination }: Page<T> = await this.call('GET', path + search);
      all.push(...resources);
      // Only its query, so that the token goes to no other host.
      search = pagination.next ? new URL(pagination.next.href).search : undefined;
    }
    return all;
  }

  /** In the account's space. */
  async find<T = Resource>(kind: string, query: Query): Promise<T[]> {
    return this.list(`/v3/${kind}`, { ...query, space_guids: await this.space() });
  }

  async countTasks(query: Query): Promise<number> {
    const search = new URLSearchParams({
      ...query,
      space_guids: await this.space(),
      per_page: '1',
    });
    return (await this.call<Page<Resource>>('GET', `/v3/tasks?${search}`)).pagination.total_results;
  }

  async waitFor<T>(path: string, isDone: (found: T) => boolean, limitMs?: number): Promise<T> {
    const patienceMs = limitMs ?? this.apiTimeoutMs;
    for (const deadline = Date.now() + patienceMs; ; await this.pause()) {
      const found = await this.call<T>('GET', path);
      if (isDone(found)) return found;
      if (Date.now() > deadline)
        throw new Refusal(`Cloud Foundry did not finish ${path} in ${patienceMs / 1000} s.`);
    }
  }

  pause(): Promise<void> {
    const waitMs = Math.max(this.pollMs, this.rateLimit.pollSpacingMs);
    return sleep(waitMs, undefined, { signal: this.closed });
  }

  /** Log Cache takes the same token, and is outside the rate limit. */
  async readLogCache<T>(path: string): Promise<T> {
    const reply = await this.authorized((await this.link('log_cache')) + path, { method: 'GET' });
    if (reply.status !== 200) throw new Error(`Log Cache answered ${reply.status}.`);
    return JSON.parse(reply.text) as T;
  }

  async close(): Promise<void> {
    if (this.closed.aborted) return;
    this.closing.abort();
    await this.http.close();
  }

  private async request(method: Sending['method'], url: string, body?: object): Promise<Reply> {
    const sending: Sending =
      !body || body instanceof FormData
        ? { method, body }
        : { method, body: JSON.stringify(body), headers: { 'content-type': 'application/json' } };
    for (;;) {
      await this.rateLimit.whenAllowed(this.closed);
      const reply = await this.authorized(url, sending);
      this.rateLimit.note(reply);
      if (reply.status < 300) return reply;
      if (reply.status !== 429) throw errorOf(reply, `${method} ${new URL(url).pathname}`);
    }
  }

  private async authorized(url: string, sending: Sending): Promise<Reply> {
    const sendWith = (token: string): Promise<Reply> =>
      this.http.send(url, {
        ...sending,
        headers: { ...sending.headers, authorization: `bearer ${token}` },
      });
    const token = await this.login.accessToken();
    const reply = await sendWith(token);
    return reply.status === 401 ? sendWith(await this.login.accessToken(token)) : reply;
  }

  private async link(name: keyof Links): Promise<string> {
    if (!this.links) {
      const { status, text, headers } = await this.http.send(`${this.url}/`, { method: 'GET' });
      if (status >= 500 || status === 429) throw new Error(`${this.url} answered ${status}.`);
      if (String(headers['content-type']).includes('json'))
        this.links = (JSON.parse(text) as { links?: Links }).links;
    }
    const href = this.links?.[name]?.href;
    if (href) return href;
    throw new Refusal(
      `${this.url} names no ${name} service.`,
      "Give the address of the foundation's API, as `cf api` prints it.",
    );
  }
}

/** Only the Cloud Controller's own error body is a refusal: a router's 404 passes. */
function errorOf({ status, headers, text }: Reply, request: string): Error {
  const { errors } = String(headers['content-type']).includes('json')
    ? (JSON.parse(text) as { errors?: { detail: string }[] })
    : {};
  const details = errors?.map(({ detail }) => detail).join('; ');
  const message = `Cloud Foundry answered ${status} to ${request}${details ? `: ${details}` : ''}.`;
  return errors && status < 500 ? new Refusal(message, undefined, status) : new Error(message);
}
