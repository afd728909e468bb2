import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type RequestListener, type Server, type ServerResponse } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { type AddressInfo, isIPv6 } from 'node:net';
import { createSecureContext, type SecureContextOptions } from 'node:tls';
import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import type { Settings } from '@millrace/settings';

const DRAIN_MS = 10_000;

export interface Attendant {
  /** Each part that readiness depends on, and whether it is up. */
  health(): Promise<Record<string, boolean>>;
  handle?: RequestListener;
}

/**
 * The process's HTTP port. It opens before anything else, so that a taken port is reported at once,
 * and answers the health checks itself. All else gets 503 until the services are ready.
 */
export class FrontDoor {
  private attendant: Attendant | undefined;
  private readonly server: Server;
  private readonly unanswered = new Set<ServerResponse>();

  private constructor(private readonly tls: SecureContextOptions | undefined) {
    const listener: RequestListener = (request, response) => {
      const path = request.url?.split('?')[0]?.replace(/\/$/, '');
      if (path === '/management/health/liveness') return answer(response, 200, { status: 'UP' });
      if (!this.attendant)
        return answer(response, 503, {
          status: 'DOWN',
          message: 'Millrace is starting or stopping.',
        });
      if (path === '/management/health' || path === '/management/health/readiness')
        return void readiness(this.attendant, response);
      if (!this.attendant.handle)
        return answer(response, 404, { message: 'This service answers only /management/health.' });
      this.unanswered.add(response.once('close', () => this.unanswered.delete(response)));
      this.attendant.handle(request, response);
    };
    // Longer than the 60 s after which common load balancers drop an idle connection themselves.
    const options = { keepAliveTimeout: 72_000, ...tls };
    this.server = tls ? createSecureServer(options, listener) : createServer(options, listener);
  }

  static async open(settings: Settings, port: number, portFlag: string): Promise<FrontDoor> {
    const { host } = settings;
    const door = new FrontDoor(certificateOf(settings));
    try {
      await once(door.server.listen(port, host), 'listening');
      return door;
    } catch (cause) {
      const isTaken = errorCode(cause) === 'EADDRINUSE';
      throw new MillraceError('CANNOT_LISTEN', {
        kind: 'conflict',
        message: isTaken
          ? `Port ${port} on ${host} is already in use.`
          : `Cannot listen on port ${port} of ${host}: ${describeError(cause)}.`,
        remedy: isTaken
          ? `Stop the program that uses it, or choose another with ${portFlag}.`
          : `Check --host and ${portFlag}.`,
      });
    }
  }

  /** An address at which this machine reaches the port. */
  get url(): string {
    const { address, port } = this.server.address() as AddressInfo;
    const host = address === '0.0.0.0' || address === '::' ? '127.0.0.1' : address;
    return `${this.tls ? 'https' : 'http'}://${isIPv6(host) ? `[${host}]` : host}:${port}`;
  }

  attend(attendant: Attendant | undefined): void {
    this.attendant = attendant;
  }

  /** Waits for the requests under way, within a limit. */
  async drain(): Promise<void> {
    const signal = AbortSignal.timeout(DRAIN_MS);
    await Promise.allSettled(
      [...this.unanswered].map((response) => once(response, 'close', { signal })),
    );
  }

  close(): void {
    this.server.close();
    this.server.closeAllConnections();
  }
}

function certificateOf({ tlsCert, tlsKey }: Settings): SecureContextOptions | undefined {
  if (!tlsCert || !tlsKey) return undefined;
  try {
    const pair = { cert: readFileSync(tlsCert), key: readFileSync(tlsKey) };
    createSecureContext(pair);
    return pair;
  } catch (cause) {
    throw new MillraceError('INVALID_CERTIFICATE', {
      kind: 'invalid',
      message: `Cannot serve HTTPS with ${tlsCert} and ${tlsKey}: ${describeError(cause)}.`,
      remedy: 'Give a PEM certificate and its key, without a passphrase.',
    });
  }
}

async function readiness(attendant: Attendant, response: ServerResponse): Promise<void> {
  const parts = Object.entries(await attendant.health());
  const statusOf = (isUp: boolean): { status: string } => ({ status: isUp ? 'UP' : 'DOWN' });
  const isReady = parts.every(([, isUp]) => isUp);
  const components = Object.fromEntries(parts.map(([name, isUp]) => [name, statusOf(isUp)]));
  answer(response, isReady ? 200 : 503, { ...statusOf(isReady), components });
}

function answer(response: ServerResponse, status: number, body: object): void {
  response.writeHead(status, { 'Content-Type': 'application/json' }).end(JSON.stringify(body));
}
