import { once } from 'node:events';
import { type AddressInfo, connect, createServer, type Socket } from 'node:net';
import { Transform } from 'node:stream';
import { setTimeout as sleep } from 'node:timers/promises';

/** Passes TCP connections on to another loopback port, as badly as it is told to. */
export class FaultyProxy {
  /** Each piece of data takes this long, in either direction. */
  delayMs = 0;
  /** New connections are reset. */
  refusing = false;
  /** Requests arrive, and their replies never do. */
  losingReplies = false;
  /** Sees each piece of data from a client, and cuts that connection by returning true. */
  cutsAt: (request: Buffer) => boolean = () => false;
  private readonly clients = new Set<Socket>();
  private readonly server = createServer({ noDelay: true, allowHalfOpen: true }, (client) =>
    this.accept(client),
  );

  private constructor(private readonly targetUrl: () => string | undefined) {}

  static async open(targetUrl: () => string | undefined): Promise<FaultyProxy> {
    const proxy = new FaultyProxy(targetUrl);
    await once(proxy.server.listen(0, '127.0.0.1'), 'listening');
    return proxy;
  }

  get port(): number {
    return (this.server.address() as AddressInfo).port;
  }

  /** The same address, but through the proxy. */
  reroute(url: string): string {
    return Object.assign(new URL(url), { port: this.port }).href;
  }

  cut(): void {
    for (const client of this.clients) client.destroy();
  }

  close(): void {
    this.server.close();
    this.cut();
  }

  private accept(client: Socket): void {
    const target = this.targetUrl();
    client.on('error', () => undefined);
    if (this.refusing || !target) return void client.resetAndDestroy();
    const port = Number(new URL(target).port);
    const server = connect({ host: '127.0.0.1', port, noDelay: true, allowHalfOpen: true });
    this.clients.add(client);
    server.on('error', () => client.destroy());
    client.on('close', () => {
      this.clients.delete(client);
      server.destroy();
    });
    client
      .pipe(this.wire((bytes) => this.cutsAt(bytes) && client.destroy().destroyed))
      .pipe(server);
    server.pipe(this.wire(() => this.losingReplies)).pipe(client);
  }

  private wire(isLost: (bytes: Buffer) => boolean): Transform {
    return new Transform({
      transform: (bytes: Buffer, _, done) => {
        if (isLost(bytes)) done();
        else if (this.delayMs === 0) done(null, bytes);
        else void sleep(this.delayMs).then(() => done(null, bytes));
      },
    });
  }
}
