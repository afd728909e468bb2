import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { sign } from '@millrace/service';
import { runnerProtocol } from '@millrace/stream';

const GREETING_PATIENCE_MS = 10_000;
/** An app whose machine has died closes no connection. */
const KEEP_ALIVE_MS = 10_000;

/** Where apps made with `millrace/stream` find the runner. Each proves with a key which instance it is. */
export class LinkServer {
  private readonly expected = new Map<string, (socket: Socket) => void>();
  private listening: Promise<Server> | undefined;
  private readonly forContainers = new Map<number, Promise<Server>>();

  constructor(
    private readonly portFile: string,
    private readonly signingKey: string,
  ) {}

  keyOf(instanceId: number): string {
    return sign(this.signingKey, `stream instance ${instanceId}`);
  }

  /** `address` is for an app in a container. */
  variablesFor(instanceId: number, address?: string): Record<string, string> {
    return {
      ...(address
        ? { [runnerProtocol.ADDRESS_VARIABLE]: address }
        : { [runnerProtocol.PORT_FILE_VARIABLE]: this.portFile }),
      [runnerProtocol.KEY_VARIABLE]: this.keyOf(instanceId),
    };
  }

  /** Listens on the port of an address that containers are given. */
  async listenFor(address: string, host: string): Promise<void> {
    const port = Number(new URL(`tcp://${address}`).port);
    await this.forContainers.getOrInsertComputed(port, () => {
      const opening = this.serve(port, host);
      opening.catch(() => this.forContainers.delete(port));
      return opening;
    });
  }

  /** Hands over the instance's next connection. Resolves to undefined if the signal fires first. */
  async next<T>(
    instanceId: number,
    until: AbortSignal,
    use: (socket: Socket) => T,
  ): Promise<T | undefined> {
    await (this.listening ??= this.listen());
    if (until.aborted) return undefined;
    const key = this.keyOf(instanceId);
    return new Promise((resolve) => {
      const settle = (result?: T): void => {
        this.expected.delete(key);
        until.removeEventListener('abort', giveUp);
        resolve(result);
      };
      const giveUp = (): void => settle();
      until.addEventListener('abort', giveUp);
      this.expected.set(key, (socket) => settle(use(socket)));
    });
  }

  async close(): Promise<void> {
    const server = await this.listening;
    this.listening = undefined;
    server?.close();
    const others = [...this.forContainers.values()];
    this.forContainers.clear();
    await Promise.allSettled(others.map(async (each) => (await each).close()));
    rmSync(this.portFile, { force: true });
  }

  private async listen(): Promise<Server> {
    const server = await this.serve(0, '127.0.0.1');
    writeFileSync(this.portFile, String((server.address() as AddressInfo).port));
    return server;
  }

  private async serve(port: number, host: string): Promise<Server> {
    const server = createServer(
      { keepAlive: true, keepAliveInitialDelay: KEEP_ALIVE_MS },
      (socket) => this.greet(socket),
    );
    await once(server.listen(port, host), 'listening');
    return server;
  }

  private greet(socket: Socket): void {
    const { length } = this.keyOf(0);
    const timer = setTimeout(() => socket.destroy(), GREETING_PATIENCE_MS).unref();
    const readKey = (): void => {
      const key = socket.read(length) as Buffer | null;
      if (!key) return;
      clearTimeout(timer);
      socket.off('readable', readKey);
      const accept = this.expected.get(key.toString());
      if (accept) accept(socket);
      else socket.destroy();
    };
    socket.on('error', () => socket.destroy()).on('readable', readKey);
  }
}
