import { STATUS_CODES } from 'node:http';
import { unescape } from 'node:querystring';
import { describeError, MillraceError, type ErrorKind } from '@millrace/contracts';
import type { MavenSettings } from '@millrace/settings';
import type { Dispatcher } from 'undici';
import { redactUri } from '../redact.js';

const MAX_REDIRECTS = 10;
const REDIRECTS = [301, 302, 303, 307, 308];

/** Its `url` is the one that answered, after any redirects. */
export type HttpResponse = Dispatcher.ResponseData & { url: URL };

interface Login {
  username?: string;
  password?: string;
}

export interface GetOptions {
  /** Instead of the URL's own. */
  login?: Login;
  /** A bearer token, instead of a login. */
  token?: string;
  method?: 'GET' | 'HEAD';
  headers?: Record<string, string>;
  /** A further status that is an answer, without its body. */
  alsoTake?: number;
  /** Headers that make 304 an acceptable answer. */
  conditions?: Record<string, string>;
  signal?: AbortSignal;
}

/** A download that failed. Its kind is `unavailable` when the server, not the request, is at fault. */
export class DownloadError extends MillraceError {
  constructor(
    url: URL,
    readonly reason: string,
    readonly status?: number,
  ) {
    const [kind, remedy] = classify(status);
    const message = `Cannot download ${redactUri(url.href)}: ${reason}.`;
    super('DOWNLOAD_FAILED', { kind, message, remedy });
  }
}

function classify(status = 503): [ErrorKind, string] {
  if (status >= 500 || status === 408 || status === 429) {
    return ['unavailable', 'Check that the server is up and can be reached, then try again.'];
  }
  const refused = [401, 403, 407].includes(status);
  return ['unprocessable', refused ? 'Check the user name and password.' : 'Check the URL.'];
}

export class HttpClient {
  private direct?: Dispatcher;
  private proxied?: Dispatcher;

  constructor(
    private readonly settings: Pick<MavenSettings, 'connectTimeout' | 'requestTimeout' | 'proxy'>,
  ) {}

  /** Follows redirects. The caller reads the body, which fails if it is shorter than announced. */
  async get(url: URL, options: GetOptions = {}): Promise<HttpResponse> {
    const { login, token, conditions = {}, signal } = options;
    const authorization = token
      ? `Bearer ${token}`
      : basicLogin(
          login?.username
            ? login
            : { username: unescape(url.username), password: unescape(url.password) },
        );
    let target = url;
    for (let redirects = 0; redirects <= MAX_REDIRECTS; redirects += 1) {
      const headers = {
        'user-agent': 'Millrace',
        ...options.headers,
        ...conditions,
        ...(authorization && target.origin === url.origin && { authorization }),
      };
      const response = await this.send(target, headers, options).catch((error: unknown) => {
        signal?.throwIfAborted();
        throw new DownloadError(url, describeError(error));
      });
      const { statusCode: status } = response;
      if (status === 200) return response;
      await response.body.dump();
      if (status === options.alsoTake) return response;
      if (status === 304 && Object.keys(conditions).length > 0) return response;
      target = redirectOf(url, target, response);
    }
    throw new DownloadError(url, `it redirects more than ${MAX_REDIRECTS} times`, 302);
  }

  private async send(
    url: URL,
    headers: Record<string, string>,
    { method, signal }: GetOptions,
  ): Promise<HttpResponse> {
    const { Agent, ProxyAgent, request } = await import('./undici.js');
    const { connectTimeout, requestTimeout, proxy } = this.settings;
    const timeouts = {
      connectTimeout,
      headersTimeout: requestTimeout,
      bodyTimeout: requestTimeout,
    };
    const dispatcher =
      proxy && !proxy.nonProxyHosts.some((pattern) => matchesHost(pattern, url.hostname))
        ? (this.proxied ??= new ProxyAgent({
            ...timeouts,
            uri: proxy.url,
            token: basicLogin(proxy),
            // Proxies commonly allow a tunnel only to the port of HTTPS.
            proxyTunnel: false,
          }))
        : (this.direct ??= new Agent(timeouts));
    const address = url.origin + url.pathname + url.search;
    return {
      ...(await request(address, { dispatcher, method: method ?? 'GET', headers, signal })),
      url,
    };
  }
}

/** Where an answer other than the file leads; an error if nowhere. */
function redirectOf(url: URL, from: URL, { statusCode: status, headers }: HttpResponse): URL {
  const { location } = headers;
  if (
    !REDIRECTS.includes(status) ||
    typeof location !== 'string' ||
    !URL.canParse(location, from.href)
  ) {
    const answer = `${status} ${STATUS_CODES[status] ?? ''}`.trim();
    throw new DownloadError(url, `the server answered ${answer}`, status);
  }
  const to = new URL(location, from);
  if (to.protocol === 'https:' || to.protocol === from.protocol) return to;
  throw new DownloadError(url, `it redirects from ${from.protocol} to ${to.protocol}`, status);
}

function basicLogin({ username = '', password = '' }: Login): string | undefined {
  if (!username && !password) return undefined;
  return `Basic ${Buffer.from(`${username}:${password}`).toString('base64')}`;
}

function matchesHost(pattern: string, host: string): boolean {
  const expression = pattern.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*');
  return new RegExp(`^${expression}$`, 'i').test(host);
}
