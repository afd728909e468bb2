import { MASK } from '@millrace/contracts';
import { Loop, type Resources } from '@millrace/service';
import {
  appendStreamLog,
  type ShippedOutput,
  STREAM_LOG_LENGTH,
  type StreamInstance,
} from '@millrace/store';

const GATHER_MS = 100;

/** Copies what an instance writes to the store, where any gateway can read it. */
export class InstanceLog {
  secrets = new Set<string>();
  /** How far the process's output has been taken. */
  position: ShippedOutput | null;
  private waiting = '';
  private readonly loop: Loop;

  constructor(instance: StreamInstance, { database, log }: Resources) {
    this.position = instance.shipped;
    const purpose = `keep the log of ${instance.stream}.${instance.label}`;
    this.loop = new Loop({ purpose, log }, async () => {
      const text = this.waiting.slice(-STREAM_LOG_LENGTH);
      this.waiting = '';
      if (!text) return;
      await appendStreamLog(database.pool, instance, text, this.position).catch(
        (error: unknown) => {
          this.waiting = text + this.waiting;
          throw error;
        },
      );
    });
  }

  line(text: string): void {
    this.write(`${new Date().toISOString()} ${this.masked(text)}\n`);
  }

  write(text: string): void {
    this.waiting += text;
    if (this.waiting.length > 2 * STREAM_LOG_LENGTH)
      this.waiting = this.waiting.slice(-STREAM_LOG_LENGTH);
    this.loop.wakeIn(GATHER_MS);
  }

  masked(text: string): string {
    for (const secret of this.secrets) if (secret) text = text.replaceAll(secret, MASK);
    return text;
  }

  close(): Promise<void> {
    this.loop.wake();
    return this.loop.stop();
  }
}
