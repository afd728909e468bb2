import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import type { Fetch } from '@millrace/client';

/** The client's transport on `node:http`. Loading Node's own `fetch` would double a command's time. */
export const nodeFetch: Fetch = async (url, { body, ...options }) => {
  const { request } = process.getBuiltinModule(
    url.startsWith('https:') ? 'node:https' : 'node:http',
  );
  const [response] = (await once(request(url, options).end(body), 'response')) as [IncomingMessage];
  return {
    status: response.statusCode ?? 0,
    headers: {
      get: (name) => (response.headers[name.toLowerCase()] as string | undefined) ?? null,
    },
    body: response,
    arrayBuffer: async () => new Uint8Array(Buffer.concat(await response.toArray())).buffer,
  };
};
