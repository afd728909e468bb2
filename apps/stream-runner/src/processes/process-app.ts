import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import type { TaskExit } from '@millrace/platforms';
import type { Resources } from '@millrace/service';
import { declareGroups } from '../carrier.js';
import type { Ending, Run } from '../instance.js';
import { awaitJar } from './jar-start.js';
import { serveLinkedApp } from './linked-app.js';
import { processSpec } from './process-spec.js';
import type { AppProcess, Processes } from './processes.js';

/** How long a program that gives no other sign must run to count as deployed. */
const SETTLE_MS = 1_000;

/** Runs an app as a process of its own. One that is running already is adopted. */
export async function runProcess(
  run: Run,
  resources: Resources,
  processes: Processes,
): Promise<void> {
  const { instance, ending } = run;
  await declareGroups(resources.broker, instance);
  const found = await processes.find(instance.id);
  const process =
    found ?? (await processes.start(await processSpec(run, resources, processes.links)));
  const { task } = process;

  const over = new AbortController();
  const end = (): void => over.abort();
  void task.exited.then(end);
  if (ending.aborted) end();
  ending.addEventListener('abort', end);
  const shipRest = shipOutput(run, process);
  try {
    await attend(run, resources, processes, process, over.signal);
    if (ending.reason === ('let-go' satisfies Ending)) return;
    task.stop();
    await task.exited;
  } finally {
    end();
    shipRest();
  }
  const exit = await task.exited;
  task.forget();
  // One that `millrace down` has stopped is simply started again.
  const wasStopped = exit.outcome === 'exited' && exit.interruptedBy === 'stop';
  if (!wasStopped && !ending.aborted) throw new Error(describeExit(exit));
}

/** Resolves once the process is over. */
async function attend(
  run: Run,
  { broker }: Resources,
  { links }: Processes,
  { task }: AppProcess,
  over: AbortSignal,
): Promise<void> {
  const { kind, app } = run.instance.plan;
  if (kind !== 'jar' && app.type !== 'app') return serveLinkedApp(run, broker, links, over);
  const attributes = await (kind === 'jar' ? awaitJar(run, task, over) : sleep(SETTLE_MS, {}));
  if (over.aborted) return;
  run.up(attributes);
  await new Promise((resolve) => over.addEventListener('abort', resolve));
}

/** The result ships what is left, and stops. */
function shipOutput({ log }: Run, { attempt, task }: AppProcess): () => void {
  const decoder = new StringDecoder();
  if (log.position?.attempt !== attempt) log.position = { attempt, offset: 0 };
  const ship = (): void => {
    for (const { offset, bytes } of task.readOutput(log.position?.offset ?? 0)) {
      log.position = { attempt, offset: offset + bytes.length };
      log.write(decoder.write(bytes));
    }
  };
  const subscription = task.outputGrew.subscribe(ship);
  return () => {
    subscription.unsubscribe();
    ship();
  };
}

function describeExit(exit: TaskExit): string {
  if (exit.outcome !== 'exited') return exit.reason;
  return exit.signal ? `It was killed by ${exit.signal}.` : `It exited with code ${exit.code}.`;
}
