import type { Launches } from '@millrace/launch';
import type { Resources } from '@millrace/service';
import { StreamMemory } from '@millrace/store';
import { prepareBuiltIn } from '@millrace/stream-apps';
import { asOutage, Carrier, declareGroups } from './carrier.js';
import { type Run, whenAborted } from './instance.js';

/** Runs a built-in app in the runner's own process. */
export async function runBuiltIn(
  run: Run,
  resources: Resources,
  launches: Launches,
): Promise<void> {
  const { broker, artifacts, database } = resources;
  const { stream, label, plan } = run.instance;
  const start = prepareBuiltIn(
    { ...plan, properties: run.properties() },
    await artifacts.options(plan.app),
  );
  await declareGroups(broker, run.instance);
  const carrier = new Carrier(broker, run);
  // A request is a message's text, so it may neither name a secret nor set the runtime.
  const caller = { name: `stream:${stream}`, mayDefine: false };
  const app = await start({
    name: `${stream}.${label}`,
    concurrency: plan.input?.concurrency ?? 1,
    stopping: run.ending,
    memory: new StreamMemory(database.pool, stream, label),
    log: (line) => run.log.line(line),
    emit: carrier.emit,
    launch: (request) => launches.launch({ request, caller }).catch(asOutage),
  });
  const [worked, fed] = [app.work ?? whenAborted(run.ending), carrier.feed(app)];
  try {
    await Promise.all([worked, fed]);
  } finally {
    await fed.then((stopFeeding) => stopFeeding()).finally(() => app.close?.());
  }
}
