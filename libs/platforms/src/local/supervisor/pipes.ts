import { execFileSync } from 'node:child_process';
import { closeSync, constants, openSync, readSync, rmSync } from 'node:fs';
import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net';
import { errorCode } from '@millrace/contracts';

const batchSize = 32;
const buffer = Buffer.allocUnsafeSlow(64 * 1024);
/** Enough reads to empty a pipe of the largest size that Linux grants by default, 1 MiB. */
const drainReads = 32;

/** The bytes are valid only during the call. */
export type Sink = (bytes: Buffer) => void;

/**
 * A FIFO that carries one task's stdout and stderr at a time. Node's own pipes are socket pairs,
 * on which `> /dev/stderr` fails.
 */
export class Pipe {
  sink: Sink | null = null;
  private readonly readEnd: number;
  private readonly reader: Socket;
  private writeEnd: number | null = null;

  constructor(
    readonly name: string,
    private readonly path: string,
  ) {
    this.readEnd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    const options: SocketConstructorOpts & { onread: OnReadOpts } = {
      fd: this.readEnd,
      writable: false,
      onread: {
        buffer,
        callback: (length) => {
          this.sink?.(buffer.subarray(0, length));
          return true;
        },
      },
    };
    this.reader = new Socket(options).on('error', () => this.reader.destroy());
  }

  /**
   * The end to give to a task. Holding it keeps the reader from seeing an end of file. It is open
   * for reading too, so that a task whose supervisor is killed gets no SIGPIPE.
   */
  hold(): number {
    return (this.writeEnd ??= openSync(this.path, constants.O_RDWR));
  }

  /** Delivers all that has been written. True when no process has the pipe open any more. */
  drain(): boolean {
    this.letGo();
    try {
      for (let reads = 0; reads < drainReads && !this.reader.destroyed; reads++) {
        const length = readSync(this.readEnd, buffer);
        if (length === 0) return true;
        this.sink?.(buffer.subarray(0, length));
      }
    } catch (error) {
      if (errorCode(error) !== 'EAGAIN') throw error;
    }
    return this.reader.destroyed;
  }

  /** Throws away what its holder still writes, and closes when the holder does. */
  abandon(): void {
    this.letGo();
    this.reader.unref();
    rmSync(this.path, { force: true });
  }

  get usable(): boolean {
    return !this.reader.destroyed;
  }

  close(): void {
    this.abandon();
    this.reader.destroy();
  }

  private letGo(): void {
    if (this.writeEnd !== null) closeSync(this.writeEnd);
    this.writeEnd = null;
  }
}

/** Pipes are reused, and made in bulk, because making one takes a process. */
export class PipePool {
  private readonly idle: Pipe[] = [];
  private readonly unopened: string[] = [];
  private readonly generation = `${process.pid}-${Date.now()}`;
  private made = 0;

  constructor(private readonly folder: string) {}

  take(): Pipe {
    return this.idle.pop() ?? this.open(this.unopened.pop() ?? this.makeBatch());
  }

  open(name: string): Pipe {
    return new Pipe(name, `${this.folder}/${name}`);
  }

  /** Delivers the rest of the output. A pipe that an escaped daemon still holds is not reused. */
  giveBack(pipe: Pipe): void {
    const free = pipe.drain();
    pipe.sink = null;
    if (!free || !pipe.usable) return pipe.abandon();
    if (this.idle.length >= 2 * batchSize) return pipe.close();
    try {
      pipe.hold();
      this.idle.push(pipe);
    } catch {
      pipe.close();
    }
  }

  close(): void {
    for (const pipe of this.idle.splice(0)) pipe.close();
    for (const name of this.unopened.splice(0)) rmSync(`${this.folder}/${name}`, { force: true });
  }

  private makeBatch(): string {
    const nextName = (): string => `${this.generation}-${this.made++}`;
    const first = nextName();
    const rest = Array.from({ length: batchSize - 1 }, nextName);
    execFileSync('mkfifo', ['-m', '600', first, ...rest], {
      cwd: this.folder,
      env: { PATH: `/usr/bin:/bin:${process.env['PATH'] ?? ''}` },
      stdio: 'pipe',
    });
    this.unopened.push(...rest);
    return first;
  }
}
