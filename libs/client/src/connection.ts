import {
  describeError,
  type ErrorResource,
  type HalPage,
  MillraceError,
  type Page,
} from '@millrace/contracts';

const RETRY_MS = 500;

export interface ConnectionOptions {
  /** Default: `MILLRACE_URL`, else `http://localhost:9393`. */
  url?: string;
  /** Default: `MILLRACE_TOKEN`, else a running task's own `MILLRACE_TASK_TOKEN`. */
  token?: string;
  /** Replaces the global `fetch`. */
  fetch?: Fetch;
}

/** The part of `fetch` that the client uses. */
export type Fetch = (
  url: string,
  request: { method: string; headers: Record<string, string>; body?: string; signal?: AbortSignal },
) => Promise<{
  status: number;
  headers: { get(name: string): string | null };
  arrayBuffer(): Promise<ArrayBuffer>;
  /** Needed only for replies that stay open. */
  body?: AsyncIterable<Uint8Array> | null;
}>;

export interface Request {
  query?: object;
  body?: unknown;
  signal?: AbortSignal;
}

export interface Reply {
  header(name: string): string | null;
  bytes: Uint8Array;
}

export interface PageOptions {
  /** From 0. */
  page?: number;
  /** Default 20, at most 2000. */
  size?: number;
  /** Such as `END_TIME,desc`. */
  sort?: string;
}

export interface WaitOptions {
  signal?: AbortSignal;
  /** Called once for each outage of the server. The wait carries on when it is back. */
  onOutage?: (error: MillraceError) => void;
}

/** Builds a path, escaping each value in it. */
export function path(
  parts: TemplateStringsArray,
  ...values: (string | number | number[])[]
): string {
  return String.raw(parts, ...values.map((value) => segment(String(value))));
}

/** An empty or dotted name would turn the path of one thing into the path of them all. */
function segment(name: string): string {
  if (!/^\.{0,2}$/.test(name)) return encodeURIComponent(name);
  throw new MillraceError('INVALID_NAME', { kind: 'invalid', message: `"${name}" is not a name.` });
}

/** Requests to the gateway. A refusal is thrown as the `MillraceError` that the server raised. */
export class Connection {
  readonly url: string;
  private readonly headers: Record<string, string>;
  private readonly fetch: Fetch;

  constructor(options: ConnectionOptions) {
    const env = typeof process === 'undefined' ? {} : process.env;
    this.url = (options.url || env.MILLRACE_URL || 'http://localhost:9393').replace(/\/$/, '');
    const token = options.token || env.MILLRACE_TOKEN || env.MILLRACE_TASK_TOKEN;
    this.headers = {
      Accept: 'application/json',
      ...(token && { Authorization: `Bearer ${token}` }),
    };
    this.fetch = options.fetch ?? ((url, request) => fetch(url, request));
  }

  async json<Result = void>(method: string, path: string, request: Request = {}): Promise<Result> {
    return parse((await this.send(method, path, request)).bytes) as Result;
  }

  async page<Item>(method: string, path: string, request: Request): Promise<Page<Item>> {
    const { _embedded = {}, page } = await this.json<HalPage<Item>>(method, path, request);
    return { items: Object.values(_embedded)[0] ?? [], total: page.totalElements };
  }

  /** Reads every page of a list. */
  async all<Item>(path: string, query: object = {}): Promise<Item[]> {
    const all: Item[] = [];
    for (let page = 0; ; page++) {
      const { items, total } = await this.page<Item>('GET', path, {
        query: { ...query, page, size: 2000 },
      });
      all.push(...items);
      if (items.length === 0 || all.length >= total) return all;
    }
  }

  async send(method: string, path: string, { query = {}, body, signal }: Request): Promise<Reply> {
    const search = new URLSearchParams();
    for (const [name, value] of Object.entries(query)) {
      if (value !== undefined)
        search.set(name, value instanceof Date ? value.toISOString() : String(value));
    }
    const url = this.url + path + (search.size > 0 ? `?${search}` : '');
    const headers =
      body === undefined ? this.headers : { ...this.headers, 'Content-Type': 'application/json' };
    let response, bytes;
    try {
      response = await this.fetch(url, { method, headers, body: JSON.stringify(body), signal });
      bytes = new Uint8Array(await response.arrayBuffer());
    } catch (error) {
      signal?.throwIfAborted();
      throw this.unreachable(error);
    }
    if (response.status >= 300) throw this.refusal(response.status, bytes);
    return { header: (name) => response.headers.get(name), bytes };
  }

  /** Reads a reply that stays open, piece by piece. Its end is an outage, unless the reader ends it. */
  async *stream(path: string, signal?: AbortSignal): AsyncGenerator<Uint8Array, never> {
    let refusal;
    try {
      const request = { method: 'GET', headers: this.headers, signal };
      const response = await this.fetch(this.url + path, request);
      if (response.status < 300) yield* response.body ?? [];
      else refusal = this.refusal(response.status, new Uint8Array(await response.arrayBuffer()));
    } catch (error) {
      signal?.throwIfAborted();
      throw this.unreachable(error);
    }
    throw refusal ?? this.unreachable(new Error('it ended the reply'));
  }

  /** Repeats a read through restarts of the server, which do not disturb the task being watched. */
  async throughOutages<Result>(
    read: () => Promise<Result>,
    { signal, onOutage }: WaitOptions,
  ): Promise<Result> {
    for (let first = true; ; first = false) {
      try {
        return await read();
      } catch (error) {
        if (!(error instanceof MillraceError) || error.kind !== 'unavailable') throw error;
        if (first) onOutage?.(error);
        await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
        signal?.throwIfAborted();
      }
    }
  }

  private unreachable(error: unknown): MillraceError {
    const cause = (error as Error).cause ?? error;
    return new MillraceError('SERVER_UNREACHABLE', {
      kind: 'unavailable',
      message: `Cannot reach Millrace at ${this.url}: ${describeError(cause)}.`,
      remedy: 'Start it with "millrace up", or set MILLRACE_URL to its address.',
      cause,
    });
  }

  private refusal(status: number, bytes: Uint8Array): MillraceError {
    let sent: { _embedded?: { errors?: ErrorResource[] }; message?: string } | undefined;
    try {
      sent = parse(bytes) as typeof sent;
    } catch {
      // A proxy's page, which says nothing that the status does not.
    }
    const [error] = sent?._embedded?.errors ?? [];
    if (error) return new MillraceError(error.code, error);
    const kind = status >= 502 ? 'unavailable' : status === 404 ? 'not-found' : 'internal';
    return new MillraceError('UNEXPECTED_REPLY', {
      kind,
      message: sent?.message ?? `${this.url} answered with status ${status}.`,
    });
  }
}

function parse(bytes: Uint8Array): unknown {
  return bytes.length === 0 ? undefined : JSON.parse(new TextDecoder().decode(bytes));
}
