import { rm } from 'node:fs/promises';
import { join, resolve } from 'node:path';
import { Database } from '@millrace/store';
import { query } from '@millrace/testing';
import {
  built,
  dataSourceArguments,
  JAVA_OPTIONS,
  javaAndMaven,
} from '../../e2e/fixtures/java-builds.js';
import type { Bench, Contender } from '../bench.js';
import { createDatabase, temporaryFolder } from '../servers.js';
import { measure, type Measurement } from './measure.js';
import { copyCommand, createOrders, requireRows } from './orders.js';

const SPRING = 'Spring Batch 6.1';
const LONG_RUN_OPTIONS = ['-XX:+UseParallelGC', '-Xmx512m'];
const LONG_RUN_ROWS = 100_000;

interface Run extends Measurement {
  /** The step alone, as the job recorded it, which leaves out the start of Node or the JVM. */
  stepSeconds: number;
}

export default async function batch(bench: Bench): Promise<void> {
  await compareJobs(bench, bench.sized(10_000), { smallChunks: true });
  await compareJobs(bench, bench.sized(1_000_000), { peerRounds: 2 });
}

export function large(bench: Bench): Promise<void> {
  return compareJobs(bench, bench.sized(10_000_000), { peerRounds: 1 });
}

async function compareJobs(
  bench: Bench,
  rows: number,
  { smallChunks, peerRounds }: { smallChunks?: boolean; peerRounds?: number },
): Promise<void> {
  const spring = await bench.peer(() => springCommand(bench, rows));
  const [store, target] = [await createDatabase(bench), await createDatabase(bench)];
  await (await Database.open(store)).close();
  const folder = temporaryFolder(bench);
  const [input, output] = [join(folder, 'in.csv'), join(folder, 'out.csv')];
  await createOrders(target, input, rows);

  const ourJob = [process.execPath, resolve('bench/batch/orders-job.mjs'), `--url=${target}`];

  for (const [name, from, to, chunkSize] of [
    ['CSV to PostgreSQL', input, 'table', 1000],
    ['File to file', input, output, 1000],
    ['Database to file', 'table', output, 1000],
    ...(smallChunks ? [['CSV to PostgreSQL in chunks of 10', input, 'table', 10] as const] : []),
  ] as const) {
    const args = [`--from=${from}`, `--to=${to}`, `--chunk-size=${chunkSize}`];
    async function run(command: string[], stepSeconds: () => Promise<number>): Promise<Run> {
      await Promise.all([
        rm(output, { force: true }),
        query(target, 'TRUNCATE orders; CHECKPOINT'),
      ]);
      const measured = await measure(command, { MILLRACE_BATCH_DATABASE_URL: store });
      await requireRows(command.join(' '), rows, to, target);
      return { ...measured, stepSeconds: await stepSeconds() };
    }
    // One transaction, no processor and no checkpoints.
    const copy: Contender<Run> = {
      name: 'psql \\copy',
      isFloor: true,
      measure: () => run(copyCommand(target, 'orders', input), () => Promise.resolve(NaN)),
    };
    const row = await bench.inTurn(
      () => run([...ourJob, ...args], () => lastStepSeconds(store, 'native_batch_step_execution')),
      spring && {
        name: SPRING,
        rounds: peerRounds,
        measure: () =>
          run([...spring, ...dataSourceArguments(target), ...args], () =>
            lastStepSeconds(target, 'batch_step_execution'),
          ),
      },
      ...(to === 'table' && chunkSize === 1000 ? [copy] : []),
    );
    const work = `${name}, ${rows.toLocaleString('en')} rows`;
    const detail = { isDetail: true, peersOnly: true };
    row(work, 'rows/s', ({ seconds }) => rows / seconds);
    row(`${work}, step alone`, 'rows/s', ({ stepSeconds }) => rows / stepSeconds, detail);
    row(`${work}, peak memory`, 'MB', ({ peakMegabytes }) => peakMegabytes ?? NaN, detail);
  }
}

async function springCommand(bench: Bench, rows: number): Promise<string[]> {
  const [{ java }, target] = await Promise.all([javaAndMaven(), built('spring', 'bench/batch')]);
  bench.settings[SPRING] =
    `Spring Boot 4.2.0, fields mapped without reflection, reWriteBatchedInserts, files synced at each chunk. ${LONG_RUN_OPTIONS.join(' ')} from ${LONG_RUN_ROWS} rows, and ${JAVA_OPTIONS.join(' ')} below.`;
  const options = rows < LONG_RUN_ROWS ? JAVA_OPTIONS : LONG_RUN_OPTIONS;
  return [java, ...options, '-jar', join(target, 'orders.jar')];
}

async function lastStepSeconds(url: string, table: string): Promise<number> {
  const [step] = await query(
    url,
    `SELECT extract(epoch FROM end_time - start_time) AS seconds FROM ${table}
     ORDER BY step_execution_id DESC LIMIT 1`,
  );
  return Number(step?.seconds);
}
