// How an app and the stream runner talk. The runner carries the app's messages to and from the broker.
import type { Socket } from 'node:net';
import { createInterface } from 'node:readline';

/** The variables that lead an app to its runner: a file that holds the port, and what to say first. */
export const PORT_FILE_VARIABLE = 'MILLRACE_STREAM_PORT_FILE';
/** In a container, `host:port` takes the file's place. */
export const ADDRESS_VARIABLE = 'MILLRACE_STREAM_ADDRESS';
export const KEY_VARIABLE = 'MILLRACE_STREAM_KEY';

export interface LinkMessage {
  /** In base64. */
  body: string;
  headers: Record<string, string>;
}

/** The runner hands over a message and gets the results; a source hands over one and gets none. */
type Answer = (message: LinkMessage) => Promise<LinkMessage[]>;

type Frame = { id: number } & (
  { message: LinkMessage } | { results: LinkMessage[] } | { error: string; passing: boolean }
);

/** The same call may succeed later: the link is down, or the broker is. */
export class PassingError extends Error {}

/** Calls in both directions over one socket, as lines of JSON. */
export class Link {
  readonly closed: Promise<void>;
  private readonly pending = new Map<
    number,
    { resolve(results: LinkMessage[]): void; reject(error: Error): void }
  >();
  private lastId = 0;

  constructor(
    private readonly socket: Socket,
    private readonly answer: Answer,
  ) {
    const lines = createInterface(socket.setNoDelay()).on('error', () => socket.destroy());
    lines.on('line', (line) => void this.receive(line).catch(() => socket.destroy()));
    this.closed = new Promise((resolve) => {
      socket.once('close', () => {
        for (const { reject } of this.pending.values()) reject(lost());
        resolve();
      });
    });
  }

  call(message: LinkMessage): Promise<LinkMessage[]> {
    return new Promise((resolve, reject) => {
      if (this.socket.destroyed) return reject(lost());
      this.pending.set(++this.lastId, { resolve, reject });
      this.send({ id: this.lastId, message });
    });
  }

  close(): void {
    this.socket.destroy();
  }

  private async receive(line: string): Promise<void> {
    const frame = JSON.parse(line) as Frame;
    const { id } = frame;
    if ('message' in frame) {
      return this.answer(frame.message).then(
        (results) => this.send({ id, results }),
        (error: unknown) => {
          const text = error instanceof Error ? error.message : String(error);
          this.send({ id, error: text, passing: error instanceof PassingError });
        },
      );
    }
    const call = this.pending.get(id);
    this.pending.delete(id);
    if ('results' in frame) call?.resolve(frame.results);
    else call?.reject(new (frame.passing ? PassingError : Error)(frame.error));
  }

  private send(frame: Frame): void {
    if (this.socket.writable) this.socket.write(`${JSON.stringify(frame)}\n`);
  }
}

function lost(): PassingError {
  return new PassingError('The app and the stream runner have lost touch.');
}
