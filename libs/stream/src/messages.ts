import type { LinkMessage } from './link.js';

export type Headers = Record<string, string>;

/** How a payload is given to a function. Without it, the message's content type decides. */
export type PayloadForm = 'json' | 'text' | 'bytes';

/** A payload with headers of its own. */
export class WithHeaders<Payload> {
  constructor(
    readonly payload: Payload,
    readonly headers: Headers,
  ) {}
}

export function withHeaders<Payload>(payload: Payload, headers: Headers): WithHeaders<Payload> {
  return new WithHeaders(payload, headers);
}

export function decode({ body, headers }: LinkMessage, form: PayloadForm | undefined): unknown {
  const bytes = Buffer.from(body, 'base64');
  const { contentType = 'application/json' } = headers;
  if (form === 'bytes' || (!form && !/text|json/i.test(contentType))) return bytes;
  const text = new TextDecoder().decode(bytes);
  if (form === 'text' || (!form && !/json/i.test(contentType))) return text;
  try {
    return JSON.parse(text);
  } catch (error) {
    // Spring labels everything as JSON, plain text included.
    if (form) throw error;
    return text;
  }
}

export function encode(output: unknown, inherited: Headers = {}): LinkMessage {
  const { payload, headers } =
    output instanceof WithHeaders ? output : { payload: output, headers: {} };
  const [bytes, contentType] =
    payload instanceof Uint8Array
      ? [Buffer.from(payload), 'application/octet-stream']
      : typeof payload === 'string'
        ? [Buffer.from(payload), 'text/plain']
        : [Buffer.from(JSON.stringify(payload)), 'application/json'];
  return { body: bytes.toString('base64'), headers: { ...inherited, contentType, ...headers } };
}
