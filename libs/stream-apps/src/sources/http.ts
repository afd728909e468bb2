import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import type { AddressInfo } from 'node:net';
import { LARGEST_BODY } from '@millrace/broker';
import { describeError, MillraceError } from '@millrace/contracts';
import picomatch from 'picomatch';
import type { AppContext, BuiltInApp } from '../app.js';
import { type Message, MESSAGE_ID, stableId, toMessage } from '../message.js';
import type { Options } from '../options.js';

/** The most bytes that are held while the broker has yet to take them. */
const MOST_HELD = 4 * LARGEST_BODY;
const CLOSE_PATIENCE_MS = 5_000;
const STANDARD_HEADERS = [
  'accept*',
  'content-encoding',
  'content-language',
  'date',
  'host',
  'referer',
  'user-agent',
];
/** A pattern with a wildcard does not pass these on. */
const CREDENTIALS = ['authorization', 'proxy-authorization', 'cookie'];

interface Answer {
  status: number;
  text?: string;
}

export const httpSource: BuiltInApp = (options) => {
  const port = options.number('port', 0, 65_535);
  const host = options.text('address');
  const rules = new Rules(options);
  return async (context) => {
    const intake = new Intake(rules, context);
    const server = createServer((request, response) => {
      void intake.answer(request, response).then(({ status, text }) => {
        if (context.stopping.aborted || !request.complete)
          response.setHeader('Connection', 'close');
        response.writeHead(status, {
          'Content-Type': 'text/plain; charset=utf-8',
          'X-Content-Type-Options': 'nosniff',
        });
        response.end(text && `${text}\n`);
      });
    });
    await once(server.listen(port, host), 'listening');
    server.on('error', (error) => context.log(describeError(error)));
    const bound = (server.address() as AddressInfo).port;
    const url = `http://${host.includes(':') ? `[${host}]` : host}:${bound}`;
    context.log(`Listening at ${url}`);
    return {
      attributes: { port: String(bound), url },
      close: async () => {
        const timer = setTimeout(() => server.closeAllConnections(), CLOSE_PATIENCE_MS);
        await once(server.close(), 'close');
        clearTimeout(timer);
      },
    };
  };
};

class Rules {
  readonly matchesPath: (path: string) => boolean;
  readonly isMapped: (header: string) => boolean;
  private readonly origins: string[];
  private readonly allowedHeaders: string;
  private readonly allowsCredentials: boolean;

  constructor(options: Options) {
    const pattern = options.text('path-pattern').replace(/\{[^}]*\}/g, '*');
    const matches = picomatch(pattern.replace(/^\/?/, '/'), { dot: true });
    this.matchesPath = (path) => matches(path) || (path === '/' && /^\/?\*+$/.test(pattern));
    const names = options
      .list('mapped-request-headers')
      .flatMap((name) => (name === 'HTTP_REQUEST_HEADERS' ? STANDARD_HEADERS : name.toLowerCase()));
    const isListed = picomatch(names);
    this.isMapped = (name) => (CREDENTIALS.includes(name) ? names.includes(name) : isListed(name));
    this.origins = options.list('cors.allowed-origins');
    this.allowedHeaders = options.text('cors.allowed-headers');
    this.allowsCredentials = options.flag('cors.allow-credentials');
  }

  /** Any page in a browser on this machine can reach loopback, so none is let in unless named. */
  admits({ headers }: IncomingMessage, response: ServerResponse): boolean {
    const { origin, 'access-control-request-headers': asked = '' } = headers;
    if (origin === undefined) return true;
    if (!this.origins.includes(origin) && !this.origins.includes('*')) return false;
    response.setHeader('Vary', 'Origin').setHeader('Access-Control-Allow-Origin', origin);
    response.setHeader(
      'Access-Control-Allow-Headers',
      this.allowedHeaders === '*' ? asked : this.allowedHeaders,
    );
    if (this.allowsCredentials) response.setHeader('Access-Control-Allow-Credentials', 'true');
    return true;
  }
}

class Intake {
  private held = 0;

  constructor(
    private readonly rules: Rules,
    private readonly context: AppContext,
  ) {}

  async answer(request: IncomingMessage, response: ServerResponse): Promise<Answer> {
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      const refusal = this.screen(request, response);
      if (refusal) return refusal;
      for await (const chunk of request.iterator({
        destroyOnReturn: false,
      }) as AsyncIterable<Buffer>) {
        chunks.push(chunk);
        size += chunk.length;
        this.held += chunk.length;
        if (size > LARGEST_BODY)
          return { status: 413, text: `A message may have ${LARGEST_BODY} bytes.` };
        if (this.held > MOST_HELD)
          return { status: 503, text: 'The broker is behind. Send it again later.' };
      }
      await this.context.emit([this.messageOf(request, Buffer.concat(chunks))]);
      return { status: 202 };
    } catch (error) {
      this.context.log(`A request was refused: ${describeError(error)}`);
      const isPermanent = error instanceof MillraceError && error.kind !== 'unavailable';
      return isPermanent
        ? { status: 400, text: error.message }
        : { status: 503, text: 'The message could not be stored. Send it again later.' };
    } finally {
      this.held -= size;
    }
  }

  private screen(request: IncomingMessage, response: ServerResponse): Answer | undefined {
    const [path = '/'] = (request.url ?? '/').split('?');
    if (!this.rules.matchesPath(path))
      return { status: 404, text: 'The path does not match --path-pattern.' };
    if (!this.rules.admits(request, response))
      return { status: 403, text: 'The origin is not in --cors.allowed-origins.' };
    if (request.method === 'POST') return undefined;
    response.setHeader('Allow', 'POST, OPTIONS');
    return request.method === 'OPTIONS' ? { status: 204 } : { status: 405, text: 'Use POST.' };
  }

  /** Headers keep the letter case in which they were sent, as they do in Spring. */
  private messageOf({ headers, rawHeaders, url = '/' }: IncomingMessage, body: Buffer): Message {
    const mapped = rawHeaders
      .filter((name, index) => index % 2 === 0 && this.rules.isMapped(name.toLowerCase()))
      .filter((name) => !/^millrace_/i.test(name))
      .map((name) => [name, String(headers[name.toLowerCase()])] as const);
    const type = headers['content-type'] ?? 'application/json';
    const key = headers['idempotency-key'];
    return toMessage(body, {
      ...Object.fromEntries(mapped),
      // That is how curl labels whatever it is given, and the stock source relabels it too.
      contentType: /^application\/x-www-form-urlencoded/i.test(type) ? 'application/json' : type,
      http_requestMethod: 'POST',
      http_requestUrl: `http://${headers.host}${url}`,
      [MESSAGE_ID]: key ? stableId(this.context.name, key) : randomUUID(),
    });
  }
}
