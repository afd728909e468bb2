import { once } from 'node:events';
import { readFile } from 'node:fs/promises';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { urlToHttpOptions } from 'node:url';
import {
  ADDRESS_VARIABLE,
  KEY_VARIABLE,
  Link,
  type LinkMessage,
  PassingError,
  PORT_FILE_VARIABLE,
} from './link.js';

const RETRY_MS = 200;
const KEEP_ALIVE_MS = 10_000;

async function runnerAddress(): Promise<{ host: string; port: number }> {
  const { [ADDRESS_VARIABLE]: address, [PORT_FILE_VARIABLE]: portFile = '' } = process.env;
  if (!address) return { host: '127.0.0.1', port: Number(await readFile(portFile, 'utf8')) };
  const { hostname, port } = urlToHttpOptions(new URL(`tcp://${address}`));
  return { host: String(hostname), port: Number(port) };
}

/** Keeps an app linked to the stream runner, which may restart while the app goes on. */
export class RunnerConnection {
  private link: Link | undefined;
  private linked = (): void => undefined;
  private readonly firstLink = new Promise<void>((resolve) => (this.linked = resolve));

  constructor(private readonly answer: (message: LinkMessage) => Promise<LinkMessage[]>) {
    const key = process.env[KEY_VARIABLE];
    if (!key)
      throw new Error(
        'This is a stream app. Register it with "millrace app register", and deploy a stream that uses it.',
      );
    void this.keepLinked(key);
  }

  /** Resolves once the message is durable, however long an outage lasts. */
  async send(message: LinkMessage): Promise<void> {
    await this.firstLink;
    for (;;) {
      try {
        if (await this.link?.call(message)) return;
      } catch (error) {
        if (!(error instanceof PassingError)) throw error;
      }
      await sleep(RETRY_MS);
    }
  }

  private async keepLinked(key: string): Promise<never> {
    for (;;) {
      // Whatever went wrong, the runner is not there yet.
      await this.hold(key).catch(() => undefined);
      await sleep(RETRY_MS);
    }
  }

  private async hold(key: string): Promise<void> {
    const socket = connect(await runnerAddress()).setKeepAlive(true, KEEP_ALIVE_MS);
    await once(socket, 'connect');
    socket.write(key);
    this.link = new Link(socket, this.answer);
    this.linked();
    await this.link.closed;
  }
}
