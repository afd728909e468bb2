import { existsSync } from 'node:fs';
import type { Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { tryLockDirectory, whenGone } from '@millrace/processes';
import { connectIfListening } from './connect.js';
import { Layout } from './layout.js';
import { Channel, type FromSupervisor, type ToSupervisor } from './protocol.js';
import { TaskTable } from './supervisor/task-table.js';

/** Null when the supervisor went away without an answer. */
async function shutDown(socket: Socket): Promise<number | null> {
  let stopped: number | null = null;
  const channel = new Channel<FromSupervisor, ToSupervisor>(socket, (message) => {
    if ('answer' in message) stopped = message.answer as number;
  });
  channel.send({ type: 'shut-down', id: 1 });
  await channel.closed;
  return stopped;
}

/** Stands in for a supervisor that was killed and may have left tasks running. */
async function stopOrphans(layout: Layout): Promise<number> {
  const tasks = new TaskTable(layout, () => undefined);
  const stopped = tasks.stopAll();
  while (tasks.running > 0) await sleep(10);
  tasks.close();
  return stopped;
}

/**
 * Stops every task of a directory with its grace period, waits until their exits are recorded, and
 * ends the supervisor. Returns how many tasks were running.
 */
export async function stopLocalTasks(directory: string): Promise<number> {
  const layout = new Layout(directory);
  if (!existsSync(layout.records)) return 0;
  layout.prepare();
  let stopped = 0;
  for (;;) {
    const lock = tryLockDirectory(layout.root);
    if ('release' in lock) {
      return Math.max(stopped, await stopOrphans(layout).finally(lock.release));
    }
    const socket = await connectIfListening(layout);
    const count = socket && (await shutDown(socket));
    if (count === null) await sleep(10);
    else await whenGone(lock.holder);
    stopped += count ?? 0;
  }
}
