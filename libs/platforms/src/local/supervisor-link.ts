import { MillraceError } from '@millrace/contracts';
import { connectOrStart } from './connect.js';
import type { Layout } from './layout.js';
import {
  Channel,
  type Answers,
  type Command,
  type FromSupervisor,
  type Question,
  type TaskState,
  type ToSupervisor,
} from './protocol.js';

const retryMs = 1000;

interface OpenQuestion {
  message: ToSupervisor;
  answered(answer: unknown): void;
  failed(error: unknown): void;
}

export interface LinkListener {
  changed(state: TaskState): void;
  /** News may have been missed. Asking anything brings a supervisor back. */
  interrupted(): void;
}

/** A connection that outlasts supervisors: what one leaves unanswered is put to the next. */
export class SupervisorLink {
  private channel: Channel<FromSupervisor, ToSupervisor> | null = null;
  private connecting: Promise<void> | null = null;
  private retry: NodeJS.Timeout | undefined;
  private readonly questions = new Map<number, OpenQuestion>();
  private readonly unsent: Command[] = [];
  private lastId = 0;
  private closing = false;
  private allAnswered: (() => void) | undefined;

  constructor(
    private readonly layout: Layout,
    private readonly script: string,
    private readonly listener: LinkListener,
  ) {
    this.connect();
  }

  /** `take` sees the answer before any later message is handled, which an `await` would not. */
  ask<Q extends Question, T>(question: Q, take: (answer: Answers[Q['type']]) => T): Promise<T> {
    return new Promise((resolve, failed) => {
      if (this.closing) {
        const message = 'The local platform has been closed.';
        throw new MillraceError('PLATFORM_CLOSED', { kind: 'unavailable', message });
      }
      const message = { ...question, id: ++this.lastId };
      const answered = (answer: unknown): void => resolve(take(answer as Answers[Q['type']]));
      this.questions.set(message.id, { message, answered, failed });
      if (this.channel) this.channel.send(message);
      else this.connect();
    });
  }

  tell(command: Command): void {
    if (this.channel) return this.channel.send(command);
    if (this.closing) return;
    this.unsent.push(command);
    this.connect();
  }

  /** Waits for open questions, because a start that is cut off may or may not have happened. */
  async close(): Promise<void> {
    if (this.closing) return;
    this.closing = true;
    clearTimeout(this.retry);
    if (this.questions.size > 0) await new Promise<void>((done) => (this.allAnswered = done));
    await this.connecting;
    await this.channel?.end();
  }

  private connect(): void {
    this.connecting ??= connectOrStart(this.layout, this.script).then(
      (socket) => this.connected(new Channel(socket, (message) => this.receive(message))),
      (error) => this.unreachable(error),
    );
  }

  private connected(channel: Channel<FromSupervisor, ToSupervisor>): void {
    this.connecting = null;
    this.channel = channel;
    for (const command of this.unsent.splice(0)) channel.send(command);
    for (const { message } of this.questions.values()) channel.send(message);
    void channel.closed.then(() => {
      this.channel = null;
      if (this.questions.size > 0) this.connect();
      if (!this.closing) this.listener.interrupted();
    });
  }

  private unreachable(error: unknown): void {
    this.connecting = null;
    for (const { failed } of this.questions.values()) failed(error);
    this.questions.clear();
    this.allAnswered?.();
    clearTimeout(this.retry);
    if (!this.closing) this.retry = setTimeout(() => this.listener.interrupted(), retryMs);
  }

  private receive(message: FromSupervisor): void {
    if ('changed' in message) return this.listener.changed(message.changed);
    this.questions.get(message.id)?.answered(message.answer);
    this.questions.delete(message.id);
    if (this.questions.size === 0) this.allAnswered?.();
  }
}
