import { resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import { query, TestServer } from '@millrace/testing';
import { type Bench, elapsedMs, inParallel } from '../bench.js';
import { measure } from './measure.js';
import { requireRows } from './orders.js';

const WORKERS = 16;

/** Times partitioned jobs from their launch to their end. `target` has the benchmark's tables. */
export async function benchmarkPartitions(
  bench: Bench,
  target: string,
  rows: number,
): Promise<void> {
  const server = await TestServer.start({ privateDatabase: true });
  const run = (...args: string[]): Promise<number> =>
    elapsedMs(async () => {
      const { state, log } = await server.run({ name: 'partitioned', args });
      if (state !== 'completed') throw new Error(`The partitioned job is ${state}:\n${log}`);
    });
  const rate = async (workers: number): Promise<number> => {
    await query(target, 'TRUNCATE orders; CHECKPOINT');
    const ms = await run(`--url=${target}`, `--workers=${workers}`);
    await requireRows('The partitioned job', rows, 'table', target);
    return (1000 * rows) / ms;
  };
  const bareNodes = (): Promise<void> =>
    inParallel(WORKERS, WORKERS, () => measure([process.execPath, '-e', '']));
  try {
    const uri = pathToFileURL(resolve('bench/batch/partitioned-job.mjs')).href;
    await server.client.apps.register({ type: 'task', name: 'partitioned', uri });
    await server.client.tasks.create({ name: 'partitioned', definition: 'partitioned' });
    await bench.compare(
      `job of ${WORKERS} empty workers`,
      'ms',
      () => run(`--workers=${WORKERS}`),
      {
        name: `${WORKERS} bare Nodes`,
        measure: () => elapsedMs(bareNodes),
      },
    );
    await bench.compare(`database to database, ${WORKERS} workers`, 'rows/s', () => rate(WORKERS), {
      name: 'one worker',
      measure: () => rate(1),
    });
  } finally {
    await server.stop();
  }
}
