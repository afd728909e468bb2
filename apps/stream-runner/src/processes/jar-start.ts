import { once } from 'node:events';
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import type { RunningTask } from '@millrace/platforms';
import type { Run } from '../instance.js';

const CHECK_MS = 100;
/** Spring Boot's words. */
const STARTED = /Started \S+ in [\d.,]+ seconds/;
const LISTENING = /started on port(?:\(s\))?:? (\d+)/;
/** Before this, an answer on a jar's port may come from another program that is in its way. */
const SILENT_JAR_MS = 30_000;

/**
 * Waits until a jar says that it has started or, if its log is off, answers on the port that it was
 * given. Resolves to where it listens.
 */
export async function awaitJar(
  { instance }: Run,
  task: RunningTask,
  over: AbortSignal,
): Promise<Record<string, string>> {
  const givenPort = Number(instance.plan.properties['server.port']);
  let [offset, recent, port] = [0, '', givenPort];
  while (!over.aborted) {
    for (const chunk of task.readOutput(offset)) {
      offset = chunk.offset + chunk.bytes.length;
      recent = recent.slice(-200) + chunk.bytes.toString();
      port = Number(LISTENING.exec(recent)?.[1] ?? port);
      if (STARTED.test(recent)) return addressOf(port);
    }
    const age = Date.now() - (task.startedAt?.getTime() ?? 0);
    if (givenPort && age > SILENT_JAR_MS && (await answers(givenPort))) break;
    await sleep(CHECK_MS);
  }
  return addressOf(port);
}

function addressOf(port: number): Record<string, string> {
  return port ? { port: String(port), url: `http://127.0.0.1:${port}` } : {};
}

async function answers(port: number): Promise<boolean> {
  const socket = connect(port, '127.0.0.1');
  const [connected] = await Promise.allSettled([once(socket, 'connect')]);
  socket.destroy();
  return connected.status === 'fulfilled';
}
