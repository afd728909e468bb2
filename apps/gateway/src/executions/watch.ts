import { EventEmitter } from 'node:events';
import { Resources } from '@millrace/service';
import { ExecutionSignal } from '@millrace/store';
import { Injectable } from '@nestjs/common';

/** Looks again this often in case a change sent no signal, as an external program's does not. */
const RECHECK_MS = 5000;

const TOPICS = [
  ExecutionSignal.ended,
  ExecutionSignal.output,
  ExecutionSignal.graph,
  ExecutionSignal.lock,
  ExecutionSignal.query,
  ExecutionSignal.answer,
];
type Topic = (typeof TOPICS)[number];

export interface Watching<T> {
  executionId: number;
  topics: Topic[];
  seconds: number;
  /** Ends the wait early. */
  signal: AbortSignal;
  read(): Promise<T>;
  isEnough(found: T): boolean;
}

/** Lets a request wait for news of an execution. */
@Injectable()
export class ExecutionWatch {
  private readonly news = new EventEmitter().setMaxListeners(0);

  constructor({ database }: Resources) {
    for (const topic of TOPICS) {
      database.signals
        .on(topic)
        .subscribe((id) => (id === null ? this.wakeAll() : this.news.emit(`${topic} ${id}`)));
    }
  }

  /** Reads until there is enough or the time is up, and returns what it last read. */
  async until<T>({
    executionId,
    topics,
    seconds,
    signal,
    read,
    isEnough,
  }: Watching<T>): Promise<T> {
    const deadline = performance.now() + seconds * 1000;
    const names = topics.map((topic) => `${topic} ${executionId}`);
    let wake = (): void => undefined;
    const listener = (): void => wake();
    for (const name of names) this.news.on(name, listener);
    signal.addEventListener('abort', listener);
    try {
      for (;;) {
        // Armed before the read, so that news which arrives during it is not missed.
        const woken = new Promise<void>((resolve) => (wake = resolve));
        const found = await read();
        const leftMs = deadline - performance.now();
        if (isEnough(found) || leftMs <= 0 || signal.aborted) return found;
        const timer = setTimeout(listener, Math.min(leftMs, RECHECK_MS));
        await woken;
        clearTimeout(timer);
      }
    } finally {
      for (const name of names) this.news.off(name, listener);
      signal.removeEventListener('abort', listener);
    }
  }

  private wakeAll(): void {
    for (const name of this.news.eventNames()) this.news.emit(name);
  }
}
