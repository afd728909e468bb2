import { LARGEST_BODY } from '@millrace/broker';
import { describeError, mapValues, isRecord } from '@millrace/contracts';
import { type BuiltInApp, inTurn } from '../app.js';
import { describe, failure, toStructure, toText } from '../expression/values.js';
import { type Message, toBytes } from '../message.js';
import { reply } from './simple.js';

export const httpRequest: BuiltInApp = (options) => {
  const urlOf = options.expression('url-expression');
  const methodOf = options.expression('http-method-expression');
  const bodyOf = options.expression('body-expression');
  const headersOf = options.optionalExpression('headers-expression');
  const replyOf = options.expression('reply-expression', [
    'body',
    'statusCode',
    'headers',
    'payload',
  ]);
  const wantsBytes = /^(byte\[\]|\[B)$/.test(options.text('expected-response-type'));
  const repliesWithBody = options.text('reply-expression').trim() === 'body';
  const timeoutMs = options.duration('timeout');

  const requestFor = (message: Message): Request => {
    const url = toText(urlOf(message));
    if (!/^https?:\/\//i.test(url) || !URL.canParse(url))
      throw failure(`${describe(url)} is not an HTTP URL.`);
    const method = toText(methodOf(message)).toUpperCase();
    const given = headersOf ? toStructure(headersOf(message)) : {};
    if (!isRecord(given)) throw failure(`The headers ${describe(given)} are not a map.`);
    const headers = new Headers(mapValues(given, toText));
    const body = ['GET', 'HEAD'].includes(method) ? null : bodyOf(message);
    if (body !== null && !headers.has('Content-Type')) {
      const isRaw = typeof body === 'string' || Buffer.isBuffer(body);
      headers.set('Content-Type', (isRaw && message.headers.contentType) || 'application/json');
    }
    return new Request(url, {
      method,
      headers,
      body: body === null ? null : toBytes(body),
      redirect: 'manual',
    });
  };

  const handle = async (message: Message): Promise<Message[]> => {
    const request = requestFor(message);
    const { response, body } = await send(request, timeoutMs).catch((error: Error) => {
      // The rest of a URL may hold a key.
      const { origin } = new URL(request.url);
      throw new Error(
        `${request.method} to ${origin} failed: ${describeError(error.cause ?? error)}`,
      );
    });
    const contentType = response.headers.get('Content-Type') ?? 'text/plain';
    const answered = { ...message, headers: { ...message.headers, contentType } };
    const scope = {
      body,
      statusCode: response.status,
      headers: Object.fromEntries(response.headers),
      payload: message.payload,
    };
    return reply(answered, wantsBytes && repliesWithBody ? body : replyOf(scope));
  };
  return (context) => ({ handle: inTurn(context, handle) });
};

async function send(
  request: Request,
  timeoutMs: number,
): Promise<{ response: Response; body: Buffer }> {
  const response = await fetch(request, { signal: AbortSignal.timeout(timeoutMs) });
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (response.body ?? []) as AsyncIterable<Uint8Array>) {
    size += chunk.length;
    if (size > LARGEST_BODY) throw new Error(`the answer has more than ${LARGEST_BODY} bytes`);
    chunks.push(chunk);
  }
  if (!response.ok) throw new Error(`the answer has status ${response.status}`);
  return { response, body: Buffer.concat(chunks) };
}
