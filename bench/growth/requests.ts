import { pathToFileURL } from 'node:url';
import type { MillraceClient } from '@millrace/client';
import { eventually, type TestServer } from '@millrace/testing';
import { type Bench, inParallel, TRUE, WIDTH } from '../bench.js';
import { restAt } from '../rest.js';
import { startMillrace } from '../servers.js';
import { Timings } from './timings.js';

interface Scene {
  server: TestServer;
  client: MillraceClient;
  timings: Timings;
  /** This many names at the usual size. */
  names(usual: number): string[];
}

/** The requests whose work depends on how much they are given, or on how much is defined. */
export async function timeRequests(bench: Bench, factor: number): Promise<Timings> {
  const server = await startMillrace(bench);
  const timings = new Timings();
  const scene: Scene = {
    server,
    client: server.client,
    timings,
    names: (usual) => Array.from({ length: bench.sized(usual * factor) }, (_, at) => `n${at}`),
  };
  await graphs(scene, restAt(bench, server).ask);
  for (const part of [logs, deadLetters, streams, catalog]) await part(scene);
  await server.cli('down');
  return timings;
}

async function graphs(
  { client, timings, names }: Scene,
  ask: (request: string, json: string) => Promise<{ graph: object }>,
): Promise<void> {
  const steps = names(50).map((label) => `${label}: nothing`);
  const [name, dsl] = ['wide', `<${steps.join(' || ')}>`];
  const time: Timings['of'] = (work, run) => timings.of(`A graph of 500 steps: ${work}`, run);
  const { graph } = await time('draw it', () =>
    ask('POST /tools/parseTaskTextToGraph', JSON.stringify({ name, dsl })),
  );
  await time('turn it into text', () =>
    ask('POST /tools/convertTaskGraphToText', JSON.stringify(graph)),
  );
  await time('define it', () => client.tasks.create({ name, definition: dsl }));
  const { executionId } = await time('launch it', () => client.tasks.launch({ name }));
  await time('stop it', () =>
    client.executions.stop(executionId).then(() => client.executions.wait(executionId)),
  );
  const again = await time('restart it', () => client.executions.restart(executionId));
  await client.executions.wait(again.executionId);
  await time('read its steps', () => client.executions.steps(again.executionId));
  await time('destroy it and its runs', () => client.tasks.destroy(name, { cleanup: true }));
}

async function logs({ server, client, timings, names }: Scene): Promise<void> {
  await server.script('talkative', `seq -f 'This is line %.0f.' ${names(20_000).length}`);
  const { executionId } = await timings.of('A log of 200,000 lines: write it', async () =>
    client.executions.wait((await client.tasks.launch({ name: 'talkative' })).executionId),
  );
  await timings.of('A log of 200,000 lines: read it', () => client.executions.log(executionId));
}

async function deadLetters({ client: { events, tasks }, timings, names }: Scene): Promise<void> {
  const count = names(100).length;
  const time: Timings['of'] = (work, run) => timings.of(`1,000 dead letters: ${work}`, run);
  const action = { type: 'launch', task: 'absent' } as const;
  await tasks.create({ name: 'absent', definition: 'nothing' });
  await events.subscriptions.put({ name: 'doomed', destination: 'orders', action, maxAttempts: 1 });
  await tasks.destroy('absent');
  const of = await events.subscriptions.get('doomed');
  const allDead = (): Promise<void> =>
    eventually(async () => {
      if ((await events.deadLetters.list(of, 1)).count < count) throw new Error('Some are left.');
    });
  await time('publish them', () =>
    inParallel(count, WIDTH, () => events.publish('orders', { body: '{}' })),
  );
  await allDead();
  await time('list them', () => events.deadLetters.list(of, count));
  await time('replay them', () => events.deadLetters.replay(of));
  await allDead();
  await time('purge them', () => events.deadLetters.purge(of));
}

async function streams({ client: { streams }, timings, names }: Scene): Promise<void> {
  const name = 'long';
  const apps = ['time', ...names(4).map((label) => `${label}: bridge`), 'log'];
  const time = (work: string, change: () => Promise<unknown>): Promise<unknown> =>
    timings.of(`A stream of 40 processors: ${work}`, () => change().then(() => streams.wait(name)));
  await time('deploy it', () => streams.create({ name, definition: apps.join('|'), deploy: true }));
  await time('update it', () => streams.update(name, { properties: { 'app.log.level': 'WARN' } }));
  await time('roll it back', () => streams.rollBack(name));
  await time('scale an app', () => streams.scale(name, 'log', 2));
  await time('list its instances', () => streams.runtimeApps());
  await time('read its logs', () => streams.logs(name));
  await time('undeploy it', () => streams.undeployAll());
  await streams.destroyAll();
}

async function catalog({ client, timings, names }: Scene): Promise<void> {
  const all = names(100);
  const time: Timings['of'] = (work, run) =>
    timings.of(`1,000 apps, tasks and schedules: ${work}`, run);
  const apps = all.map((name) => `task.${name}=${pathToFileURL(TRUE).href}`).join('\n');
  const apply = async (): Promise<void> => {
    const { problems } = await client.manifests.apply({
      tasks: all.map((name) => ({ name, definition: `${name} --region=eu` })),
      schedules: all.map((name) => ({ name, task: name, expression: '@yearly' })),
    });
    if (problems[0]) throw new Error(problems[0].message);
  };
  await time('import the apps', () => client.apps.import({ apps }));
  await time('apply the rest', apply);
  await time('apply it unchanged', apply);
  await time('export them', () => client.manifests.export());
  await time('list the apps', () => client.apps.list());
  await time('list the tasks', () => client.tasks.list());
  await time('list the schedules', () => client.schedules.list());
  await time('pause them', () => client.schedules.pauseAll());
  await time('resume them', () => client.schedules.resumeAll());
  const receipts = await time('launch each', () =>
    client.tasks.launchAll(all.map((name) => ({ name, whenFull: 'queue' }))),
  );
  for (const receipt of receipts.slice(-WIDTH)) {
    if ('error' in receipt) throw new Error(receipt.error.message);
    await client.executions.wait(receipt.executionId);
  }
  await time('remove those runs', () => client.executions.cleanUp({}, { removeData: true }));
  await time('destroy the tasks', () => client.tasks.destroyAll());
  await time('unregister the apps', () => client.apps.unregisterAll());
}
