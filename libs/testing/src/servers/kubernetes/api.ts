import { once } from 'node:events';
import type { IncomingMessage } from 'node:http';
import { Agent, request } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';

/** Plain calls to an API server, so that tests do not see it through the product's own client. */
export class KubernetesApi {
  private readonly agent: Agent;

  constructor(
    readonly url: string,
    ca: string,
    private readonly token: string,
  ) {
    this.agent = new Agent({ ca, keepAlive: true });
  }

  /** A PATCH is a JSON merge patch. */
  async call<T>(method: string, path: string, body?: object): Promise<T> {
    const reply = await this.send(method, path, body);
    const [content, status = 0] = [await text(reply), reply.statusCode];
    const isJson = reply.headers['content-type'] === 'application/json';
    if (status < 300) return (isJson ? JSON.parse(content) : content) as T;
    throw Object.assign(new Error(`${method} ${path}: ${content}`), { status });
  }

  /** Begins with what exists, and settles when the connection ends. */
  async watch<T>(path: string, onEvent: (type: string, object: T) => void): Promise<void> {
    for await (const line of createInterface(await this.send('GET', `${path}&watch=true`))) {
      const { type, object } = JSON.parse(line) as { type: string; object: T };
      if (type === 'ERROR') throw new Error(line);
      onEvent(type, object);
    }
  }

  close(): void {
    this.agent.destroy();
  }

  private async send(method: string, path: string, body?: object): Promise<IncomingMessage> {
    const content = body ? JSON.stringify(body) : '';
    const headers = {
      authorization: `Bearer ${this.token}`,
      'content-type': method === 'PATCH' ? 'application/merge-patch+json' : 'application/json',
      'content-length': Buffer.byteLength(content),
    };
    const call = request(this.url + path, { method, agent: this.agent, headers });
    // Before the reply an error rejects this, and afterwards the reading of the reply.
    call.on('error', () => undefined).end(content);
    return (await once(call, 'response'))[0] as IncomingMessage;
  }
}
