import { setTimeout as sleep } from 'node:timers/promises';
import type { AttemptId, RunningTask } from '@millrace/platforms';
import { batched, Resources } from '@millrace/service';
import { appendOutput, type StoredOutput } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { persistently } from './persistently.js';

const LARGEST_CHUNK = 256 * 1024;
/** A task that floods its output loses the middle anyway, and must not flood the database too. */
const LIVE_BYTES_PER_MS = 4096;

/** Copies tasks' output into the store, where any gateway can read it, also when this launcher is gone. */
@Injectable()
export class OutputShipper {
  private readonly store = batched(async (groups: StoredOutput[][]) => {
    const { database, settings } = this.resources;
    await database.atomically((tx) =>
      groups.flat().map((chunk) => appendOutput(tx, chunk, settings.outputLimit)),
    );
    return groups;
  });

  constructor(private readonly resources: Resources) {}

  /** Resolves when the task has ended and all its kept output is stored. */
  async ship(
    task: RunningTask,
    id: AttemptId,
    fromOffset: number,
    closing: AbortSignal,
    letGo?: AbortSignal,
  ): Promise<void> {
    let offset = fromOffset;
    let ended = false;
    let grown = true;
    let wake = (): void => undefined;
    task.outputGrew.subscribe(() => {
      grown = true;
      wake();
    });
    const exited = task.exited.then(() => {
      ended = grown = true;
      wake();
    });

    while (grown || !ended) {
      if (!grown) await new Promise<void>((resolve) => (wake = resolve));
      grown = false;
      letGo?.throwIfAborted();
      const chunks = this.chunksOf(task, id, offset);
      const last = chunks.at(-1);
      if (!last) continue;
      await persistently(() => this.store(chunks), {
        purpose: 'store output',
        log: this.resources.log,
        closing,
      });
      offset = last.offset + last.bytes.length;
      const pauseMs = chunks.reduce((sum, { bytes }) => sum + bytes.length, 0) / LIVE_BYTES_PER_MS;
      if (pauseMs > 100) await Promise.race([sleep(pauseMs, null, { ref: false }), exited]);
    }
  }

  // The store drops whole chunks, so they are small beside the limit.
  private chunksOf(task: RunningTask, id: AttemptId, fromOffset: number): StoredOutput[] {
    const size = Math.min(LARGEST_CHUNK, Math.ceil(this.resources.settings.outputLimit / 64));
    return task.readOutput(fromOffset).flatMap(({ offset, bytes }) =>
      Array.from({ length: Math.ceil(bytes.length / size) }, (_, index) => ({
        ...id,
        offset: offset + index * size,
        bytes: bytes.subarray(index * size, (index + 1) * size),
      })),
    );
  }
}
