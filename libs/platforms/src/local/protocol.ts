import type { Socket } from 'node:net';
import type { AttemptId, TaskExit, TaskSpec } from '../platform.js';

type WithoutTime<Exit> = Exit extends unknown ? Omit<Exit, 'at'> : never;

/** A `TaskExit` as JSON carries it. */
export type Ending = WithoutTime<TaskExit> & { at: number };

export interface OutputExtent {
  /** Bytes written so far, counting those that the cap dropped. */
  size: number;
  limit: number;
  /** Bytes at the end of a finished task's output that the disk refused. */
  lost?: number;
}

export interface TaskState {
  key: string;
  startedAt: number | null;
  output: OutputExtent;
  ending: Ending | null;
}

/** Each may be repeated without harm, as happens when a supervisor dies before it answers. */
export type Question =
  | { type: 'start'; spec: TaskSpec }
  | { type: 'attach'; key: string }
  | { type: 'attempts' }
  | { type: 'leftovers' }
  | { type: 'shut-down' };

export interface Answers {
  start: TaskState;
  attach: TaskState | null;
  attempts: AttemptId[];
  leftovers: number[];
  /** How many tasks are being stopped. The supervisor ends after them. */
  'shut-down': number;
}

export type Command = { type: 'stop' | 'forget'; key: string };

export type ToSupervisor = Command | (Question & { id: number });
export type FromSupervisor = { id: number; answer: unknown } | { changed: TaskState };

/** Messages over a socket. All that are sent in one turn of the event loop make one line of JSON. */
export class Channel<In, Out> {
  /** Settles when either side has gone, for whatever reason. */
  readonly closed: Promise<void>;
  private outgoing: Out[] = [];

  constructor(
    private readonly socket: Socket,
    receive: (message: In) => void,
  ) {
    let partial = '';
    socket.setEncoding('utf8').on('data', (text: string) => {
      const lines = text.split('\n');
      lines[0] = partial + lines[0];
      partial = lines.pop() ?? '';
      for (const line of lines) for (const message of JSON.parse(line) as In[]) receive(message);
    });
    socket.on('error', () => socket.destroy());
    this.closed = new Promise((resolve) => socket.once('close', () => resolve()));
  }

  send(message: Out): void {
    if (this.outgoing.push(message) === 1) setImmediate(() => this.flush());
  }

  /** Delivers what was sent, then hangs up. */
  end(): Promise<void> {
    this.flush();
    this.socket.end();
    return this.closed;
  }

  flush(): void {
    if (this.outgoing.length > 0 && this.socket.writable) {
      this.socket.write(`${JSON.stringify(this.outgoing)}\n`);
    }
    this.outgoing = [];
  }
}
