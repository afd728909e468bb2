import { createRequire } from 'node:module';
import { resolve } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import pg from 'pg';
import { type Bench, inParallel, TRUE, WIDTH } from '../bench.js';
import { createDatabase, startProgram } from '../servers.js';
import { installPackages, type Peer, type Runner, suspended } from './runner.js';

const VERSION = '0.18.1';
const SETTINGS = `${WIDTH} concurrent jobs, a local queue of 500, batched completion without delay, no logs of success. It keeps no history: a job has ended when its row is gone.`;

interface Library {
  makeWorkerUtils(options: { pgPool: pg.Pool }): Promise<{
    addJob(identifier: string, payload: object): Promise<unknown>;
    addJobs(jobs: { identifier: string; payload: object }[]): Promise<unknown>;
  }>;
}

export async function startGraphile(bench: Bench): Promise<Peer & Runner> {
  const name = `graphile-worker ${VERSION}`;
  bench.settings[name] = SETTINGS;
  const folder = await installPackages(`graphile-worker-${VERSION}`, [
    `graphile-worker@${VERSION}`,
  ]);
  const url = await createDatabase(bench);
  const { pid } = await startProgram(bench, {
    command: [
      process.execPath,
      resolve('bench/runners/programs/graphile-worker.mjs'),
      url,
      TRUE,
      `${WIDTH}`,
    ],
    folder,
    ready: /^ready/m,
  });
  const pgPool = new pg.Pool({ connectionString: url, max: WIDTH, idleTimeoutMillis: 0 });
  // The library asks for both listeners.
  pgPool
    .on('error', () => undefined)
    .on('connect', (client) => client.on('error', () => undefined));
  bench.defer(() => pgPool.end());
  const library = createRequire(`${folder}/`)('graphile-worker') as Library;
  const queue = await library.makeWorkerUtils({ pgPool });

  async function untilEmpty(pollMs: number): Promise<void> {
    for (;;) {
      const { rows } = await pgPool.query<{ last_error: string | null }>({
        name: 'left',
        text: 'SELECT last_error FROM graphile_worker._private_jobs ORDER BY id DESC LIMIT 1',
      });
      if (!rows[0]) return;
      if (rows[0].last_error) throw new Error(`A job of ${name} failed: ${rows[0].last_error}`);
      await sleep(pollMs);
    }
  }
  const add = (following = 0): Promise<unknown> => queue.addJob('nothing', { following });
  const one = (): Promise<void> => add().then(() => untilEmpty(1));
  const inBulk = (count: number): Promise<void> =>
    queue
      .addJobs(Array(count).fill({ identifier: 'nothing', payload: {} }))
      .then(() => untilEmpty(10));
  await inBulk(bench.sized(1000));
  return {
    name,
    awake: suspended([pid], one),
    one,
    singly: (count) => inParallel(count, WIDTH, add).then(() => untilEmpty(10)),
    inBulk,
    // It stores no graph: each job adds the next.
    chain: (steps) => add(steps - 1).then(() => untilEmpty(5)),
    split: inBulk,
  };
}
