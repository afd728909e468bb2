import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { pathToFileURL } from 'node:url';
import { MillraceClient } from '@millrace/client';
import { TestServer } from '@millrace/testing';
import { Pool } from 'undici';
import { type Bench, elapsedMs, floorMs, inParallel, latency, TRUE } from './bench.js';

const TASKS = 2000;
const WIDTH = 20;
const request = { name: 'nothing', whenFull: 'queue' } as const;

/** Launches through REST against the defaults: the private database, token, events, logs and audit. */
export default async function launch(bench: Bench): Promise<void> {
  const server = await TestServer.start({ privateDatabase: true });
  try {
    await server.client.apps.register({
      type: 'task',
      name: 'nothing',
      uri: pathToFileURL(TRUE).href,
    });
    await server.client.tasks.create({ name: 'nothing', definition: 'nothing' });
    await measureStart(bench, server);
    await measureLaunches(bench, server);
    await measureCommand(bench, server);
  } finally {
    await server.stop();
  }
}

async function measureStart(bench: Bench, server: TestServer): Promise<void> {
  const [ready, memory]: [number[], number[]] = [[], []];
  for (let round = 0; round < bench.rounds; round++) {
    await server.process.kill('SIGINT');
    ready.push(await elapsedMs(() => server.up().then(() => server.run(request))));
    await sleep(3000);
    memory.push(residentMb(server));
  }
  bench.report({
    work: 'Start, database included, until a task has run',
    unit: 'ms',
    values: ready,
  });
  bench.report({ work: 'Idle memory of server and supervisor', unit: 'MB', values: memory });
}

async function measureLaunches(bench: Bench, server: TestServer): Promise<void> {
  // A lean HTTP client, because the load shares the machine with the server.
  const pool = new Pool(server.url);
  const rest = new MillraceClient({
    url: server.url,
    token: server.token,
    fetch: async (url, options) => {
      const { statusCode, body } = await pool.request({
        ...options,
        path: url.slice(server.url.length),
      });
      return {
        status: statusCode,
        headers: { get: () => null },
        arrayBuffer: () => body.arrayBuffer(),
      };
    },
  });
  const launchAndWait = (client: MillraceClient) => async (): Promise<void> => {
    const { state } = await client.executions.wait(
      (await client.tasks.launch(request)).executionId,
    );
    if (state !== 'completed') throw new Error(`A task ended as ${state}.`);
  };
  const floorRate = {
    name: 'spawn',
    measure: async () => (TASKS / (await floorMs({ count: TASKS, width: WIDTH }))) * 1000,
  };
  await inParallel(TASKS, WIDTH, launchAndWait(rest));

  await bench.compare(
    `${TASKS} tasks, ${WIDTH} at once, in one request`,
    'tasks/s',
    () => rate(() => untilAllEnd(rest, () => rest.tasks.launchAll(Array(TASKS).fill(request)))),
    floorRate,
  );
  await bench.compare(
    `${TASKS} tasks, ${WIDTH} at once, a request each`,
    'tasks/s',
    () =>
      rate(() =>
        untilAllEnd(rest, () => inParallel(TASKS, WIDTH, () => rest.tasks.launch(request))),
      ),
    floorRate,
  );
  for (const [label, client, fraction] of [
    ['REST, median', rest, 0.5],
    ['REST, p99', rest, 0.99],
    ['millrace/client, median', server.client, 0.5],
  ] as const) {
    await bench.compare(
      `One launch to its recorded end: ${label}`,
      'ms',
      () => latency(launchAndWait(client), fraction),
      {
        name: 'spawn',
        measure: () => floorMs({ fraction }),
      },
    );
  }
  await pool.close();
}

async function measureCommand(bench: Bench, server: TestServer): Promise<void> {
  const node = {
    name: 'node -e 0',
    measure: () => latency(() => once(spawn(process.execPath, ['-e', '0']), 'close'), 0.5, 10),
  };
  for (const words of [
    ['task', 'list'],
    ['task', 'launch', 'nothing', '--wait'],
  ]) {
    await bench.compare(
      `millrace ${words.join(' ')}`,
      'ms',
      () => latency(() => server.cli(...words), 0.5, 10),
      node,
    );
  }
}

async function untilAllEnd(client: MillraceClient, submit: () => Promise<unknown>): Promise<void> {
  const newest = async (): Promise<number> =>
    (await client.executions.listThin({ size: 1, sort: 'TASK_EXECUTION_ID,desc' })).items[0]
      ?.executionId ?? 0;
  const before = await newest();
  await submit();
  const last = await newest();
  // Slots are given in order, so once the last has ended only those beside it can be left.
  for (let id = last; id > last - WIDTH; id--) await client.executions.wait(id);
  const { total } = await client.executions.listThin({
    size: 1,
    state: ['queued', 'starting', 'running', 'failed', 'stopped', 'lost'],
  });
  if (last - before !== TASKS || total > 0)
    throw new Error(`${last - before} tasks were launched, and ${total} have not completed.`);
}

async function rate(work: () => Promise<unknown>): Promise<number> {
  return (TASKS / (await elapsedMs(work))) * 1000;
}

function residentMb(server: TestServer): number {
  const processes = execFileSync('ps', ['-eww', '-o', 'pid=,rss=,args='], { encoding: 'utf8' })
    .trim()
    .split('\n');
  const ours = processes
    .map((line) => line.trim().split(/\s+/))
    .filter(
      ([pid, , ...args]) =>
        Number(pid) === server.process.child.pid ||
        (args.join().includes('supervisor.js') && args.join().includes(server.dataDir)),
    );
  return ours.reduce((sum, [, kib]) => sum + Number(kib) * 1024, 0) / 1e6;
}
