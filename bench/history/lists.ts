import type { TestServer } from '@millrace/testing';
import { privateDatabaseOf } from '../../e2e/dashboard-fixtures/history.js';
import { type Bench, inParallel, median, perSecond, sampleMs } from '../bench.js';
import { type Rest, restAt } from '../rest.js';
import { millraceRunner } from '../runners/millrace.js';
import { TASKS } from '../runners/rows.js';
import { type Peer, type Runner, turnOf } from '../runners/runner.js';
import { Scdf } from '../runners/scdf.js';
import { startMillrace } from '../servers.js';
import { fillStore } from './fill.js';
import { allLists, p95Ms, SHARED_LISTS } from './queries.js';
import { copyHistory, prepareForHistory } from './scdf-history.js';

const [SMALL, LARGE] = [1000, 1_000_000];
const WARM_UP = 30;
const LAUNCH_SAMPLES = 40;

/** Lists on a small and on a large history, beside SCDF on the same rows. Then launches on both. */
export default async function history(bench: Bench): Promise<void> {
  const scdf = await bench.peer(Scdf.start);
  if (scdf) await prepareForHistory(bench, scdf);
  const peer = scdf && { ...scdf.asPeer(), ask: scdf.ask };

  async function measureLists(executions: number, warmUp: number): Promise<TestServer> {
    const server = await startMillrace(bench);
    await fillStore(server, executions);
    if (scdf) await copyHistory(bench, privateDatabaseOf(server), scdf);
    await compareLists(bench, restAt(bench, server), peer, executions, warmUp);
    return server;
  }
  const small = await measureLists(SMALL, bench.sized(WARM_UP));
  // SCDF's code is warm by now, and the load has just been through its cache.
  const large = await measureLists(bench.sized(LARGE), 0);
  await compareLaunches(bench, millraceRunner(bench, large), millraceRunner(bench, small));
}

async function compareLists(
  bench: Bench,
  ours: Rest,
  peer: (Peer & Pick<Rest, 'ask'>) | undefined,
  executions: number,
  warmUp: number,
): Promise<void> {
  const shared = Object.values(SHARED_LISTS);
  const all = allLists(executions);
  async function timesOf(
    { ask }: Pick<Rest, 'ask'>,
    requests: string[],
  ): Promise<Map<string, number>> {
    const times = new Map<string, number>();
    for (const request of requests) times.set(request, await p95Ms(() => ask(request)));
    return times;
  }
  await peer?.awake(async () => {
    for (const request of shared) await inParallel(warmUp, 1, () => peer.ask(request));
  });
  for (const request of shared) await inParallel(bench.sized(WARM_UP), 1, () => ours.ask(request));

  const size = executions.toLocaleString('en');
  const theirs = turnOf(peer, (scdf) => timesOf(scdf, shared));
  const row = await bench.inTurn(
    () => timesOf(ours, shared),
    theirs && { ...theirs, rounds: warmUp ? undefined : 1 },
  );
  for (const [name, request] of Object.entries(SHARED_LISTS))
    row(`${size} executions: ${name}, p95`, 'ms', (times) => times.get(request) ?? NaN, {
      isDetail: true,
    });
  row(`The median of ${shared.length} lists, with ${size} executions`, 'ms', (times) =>
    median([...times.values()]),
  );

  const [[request, ms] = ['', NaN]] = [...(await timesOf(ours, all))].sort(([, a], [, b]) => b - a);
  bench.report({
    work: `${size} executions: the slowest of ${all.length} lists, p95 (${request})`,
    unit: 'ms',
    values: [ms],
  });
}

async function compareLaunches(bench: Bench, large: Runner, small: Runner): Promise<void> {
  const count = bench.sized(TASKS);
  const compare = (
    work: string,
    unit: string,
    measure: (runner: Runner) => Promise<number>,
  ): Promise<void> =>
    bench.compare(`On the large store, ${work}`, unit, () => measure(large), {
      name: 'on the small store',
      isFloor: true,
      measure: () => measure(small),
    });
  for (const runner of [large, small]) await runner.singly(count / 2);
  await compare(`${count.toLocaleString('en')} tasks`, 'tasks/s', ({ singly }) =>
    perSecond(count, () => singly(count)),
  );
  await compare('one launch to its end', 'ms', ({ one }) =>
    sampleMs(one, bench.sized(LAUNCH_SAMPLES)).then(median),
  );
}
