import { parse as parseForm } from 'node:querystring';
import { describeError, MillraceError } from '@millrace/contracts';
import { FastifyAdapter } from '@nestjs/platform-fastify';
import type { FastifyRequest } from 'fastify';

export const LARGEST_BODY = 16 * 2 ** 20;

/** The route whose body is an app's to read. Its handler gets `{ bytes }`. */
export const RELAYED = 'apps/:appId/instances/:instanceId/post';

/** Fastify, reading requests as leniently as Spring does. Create the app with `bodyParser: false`. */
export function httpAdapter(trustedProxies: string[]): FastifyAdapter {
  const adapter = new FastifyAdapter({
    trustProxy: trustedProxies.length > 0 && trustedProxies,
    bodyLimit: LARGEST_BODY,
    routerOptions: {
      ignoreTrailingSlash: true,
      ignoreDuplicateSlashes: true,
      maxParamLength: 16_384,
    },
  });
  const fastify = adapter.getInstance();
  fastify.removeAllContentTypeParsers();
  fastify.addContentTypeParser(
    '*',
    { parseAs: 'buffer' },
    async (request: FastifyRequest, body: Buffer<ArrayBuffer>) =>
      request.routeOptions.url?.endsWith(RELAYED)
        ? { bytes: body }
        : parseBody(String(request.headers['content-type']), body),
  );
  fastify.addHook('onSend', (request, reply, payload, done) => {
    void reply.header('X-Content-Type-Options', 'nosniff');
    const wantsHal = request.headers.accept?.startsWith('application/hal+json');
    if (wantsHal && String(reply.getHeader('Content-Type')).startsWith('application/json'))
      void reply.type('application/hal+json');
    done(null, payload);
  });
  return adapter;
}

async function parseBody(contentType: string, body: Buffer<ArrayBuffer>): Promise<unknown> {
  if (body.length === 0) return undefined;
  const isForm = /^application\/x-www-form-urlencoded/i.test(contentType);
  try {
    if (/^multipart\/form-data/i.test(contentType)) return await parseParts(contentType, body);
    const text = new TextDecoder('utf-8', { fatal: true }).decode(body);
    if (/^[^;]*json/i.test(contentType)) return JSON.parse(text);
    if (!isForm) throw new Error(`its Content-Type is ${contentType}`);
    if (/^\s*[{[]/.test(text)) throw new Error('it looks like JSON, but is labelled as a form');
    return parseForm(text);
  } catch (cause) {
    throw new MillraceError('HTTP_MESSAGE_NOT_READABLE', {
      kind: 'invalid',
      message: `The request's body cannot be read: ${describeError(cause)}.`,
      remedy: 'Send well-formed JSON in UTF-8 with Content-Type: application/json, or a form.',
    });
  }
}

/** What `curl -F` sends, and SCDF's older clients for a schedule. */
async function parseParts(contentType: string, body: Buffer<ArrayBuffer>): Promise<unknown> {
  const parts = await new Response(body, { headers: { 'Content-Type': contentType } }).formData();
  const form = new URLSearchParams();
  for (const [name, value] of parts) {
    if (typeof value !== 'string') throw new Error(`its part "${name}" is a file, not a field`);
    form.append(name, value);
  }
  return parseForm(form.toString());
}
