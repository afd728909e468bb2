import { rmSync } from 'node:fs';
import { createServer, type Socket } from 'node:net';
import { socketName, type Layout } from '../layout.js';
import {
  Channel,
  type Answers,
  type FromSupervisor,
  type Question,
  type ToSupervisor,
} from '../protocol.js';
import { TaskTable } from './task-table.js';

const checkMs = 1000;
const sliceMs = 25;
const idleChecks = 3;

type Client = Channel<ToSupervisor, FromSupervisor>;

/** Serves a directory's tasks to launchers. It must run in that directory, and hold its lock. */
export class Supervisor {
  private readonly clients = new Set<Client>();
  private readonly tasks: TaskTable;
  /** One for all clients, so that a restarted launcher sees the starts that the last one asked for. */
  private readonly inbox: [ToSupervisor, Client][] = [];
  private isWorking = false;
  private idleFor = 0;
  private leaving = false;

  constructor(
    layout: Layout,
    private readonly exit: () => void,
  ) {
    this.tasks = new TaskTable(layout, (changed) => {
      for (const client of this.clients) client.send({ changed });
      if (changed.ending) this.leaveIfDone();
    });
    // A relative name fits a socket address however long the directory's path is.
    rmSync(socketName, { force: true });
    createServer((socket) => this.accept(socket)).listen(socketName);
    setInterval(() => this.check(), checkMs);
  }

  /** Starts no more tasks, and exits after the last that runs. */
  leave(): void {
    this.leaving = true;
    this.leaveIfDone();
  }

  private accept(socket: Socket): void {
    const client: Client = new Channel(socket, (message) => {
      this.inbox.push([message, client]);
      if (!this.isWorking) setImmediate(() => this.work());
      this.isWorking = true;
    });
    this.idleFor = 0;
    this.clients.add(client);
    void client.closed.then(() => this.clients.delete(client));
  }

  /**
   * Spawns block, so a long row of them is broken up to report exits. The launcher then fills those
   * slots meanwhile, and the two do not take turns at waiting.
   */
  private work(): void {
    for (const client of this.clients) client.flush();
    const until = performance.now() + sliceMs;
    for (let next; performance.now() < until && (next = this.inbox.shift());) this.receive(...next);
    this.isWorking = this.inbox.length > 0;
    if (this.isWorking) setImmediate(() => this.work());
  }

  private receive(message: ToSupervisor, client: Client): void {
    if (!('id' in message)) {
      if (message.type === 'stop') this.tasks.find(message.key)?.stop();
      else this.tasks.forget(message.key);
    } else if (!(this.leaving && message.type === 'start')) {
      // A start that gets no answer is put to the next supervisor.
      client.send({ id: message.id, answer: this.answer(message) });
    }
  }

  private answer(question: Question): Answers[Question['type']] {
    switch (question.type) {
      case 'start':
        return this.tasks.start(question.spec);
      case 'attach':
        return this.tasks.find(question.key)?.state ?? null;
      case 'attempts':
        return this.tasks.attempts();
      case 'leftovers':
        return this.tasks.leftovers();
      case 'shut-down':
        this.leave();
        return this.tasks.stopAll();
    }
  }

  private check(): void {
    const needed = !this.tasks.save() || this.clients.size > 0 || this.tasks.running > 0;
    this.idleFor = needed ? 0 : this.idleFor + 1;
    if (this.idleFor > idleChecks) this.leave();
  }

  private leaveIfDone(): void {
    if (!this.leaving || this.tasks.running > 0) return;
    setImmediate(() => {
      this.tasks.save();
      this.tasks.close();
      // A launcher that is too busy to hang up finds the exits in the records.
      setTimeout(this.exit, checkMs);
      void Promise.all([...this.clients].map((client) => client.end())).then(this.exit);
    });
  }
}
