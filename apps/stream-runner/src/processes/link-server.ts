import { once } from 'node:events';
import { rmSync, writeFileSync } from 'node:fs';
import { type AddressInfo, createServer, type Server, type Socket } from 'node:net';
import { sign } from '@millrace/service';
import { runnerProtocol } from '@millrace/stream';

const GREETING_PATIENCE_MS = 10_000;

/** Where apps made with `millrace/stream` find the runner. Each proves with a key which instance it is. */
export class LinkServer {
  private readonly expected = new Map<string, (socket: Socket) => void>();
  private listening: Promise<Server> | undefined;

  constructor(
    private readonly portFile: string,
    private readonly signingKey: string,
  ) {}

  keyOf(instanceId: number): string {
    return sign(this.signingKey, `stream instance ${instanceId}`);
  }

  variablesFor(instanceId: number): Record<string, string> {
    return {
      [runnerProtocol.PORT_FILE_VARIABLE]: this.portFile,
      [runnerProtocol.KEY_VARIABLE]: this.keyOf(instanceId),
    };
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
    rmSync(this.portFile, { force: true });
  }

  private async listen(): Promise<Server> {
    const server = createServer((socket) => this.greet(socket));
    await once(server.listen(0, '127.0.0.1'), 'listening');
    writeFileSync(this.portFile, String((server.address() as AddressInfo).port));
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
