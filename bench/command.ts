import { run, type TestServer } from '@millrace/testing';
import { privateDatabaseOf } from '../e2e/dashboard-fixtures/history.js';
import { type Bench, type Contender, median, sampleMs } from './bench.js';
import { startMillrace } from './servers.js';

const SAMPLES = 10;

const medianMs = async (bench: Bench, work: () => Promise<unknown>): Promise<number> =>
  median(await sampleMs(work, bench.sized(SAMPLES)));

export async function runCommand(server: TestServer, words: string): Promise<void> {
  const { code, stderr } = await server.cli(...words.split(' '));
  if (code !== 0) throw new Error(`millrace ${words} failed: ${stderr}`);
}

/** What a short program costs beyond Node's own start. */
export default async function command(bench: Bench): Promise<void> {
  const server = await startMillrace(bench);
  const env = { ...process.env, MILLRACE_BATCH_DATABASE_URL: privateDatabaseOf(server) };
  const bareNode: Contender = {
    name: 'bare node',
    isFloor: true,
    measure: () => medianMs(bench, () => run(process.execPath, ['-e', '0'])),
  };
  for (const [work, once] of Object.entries({
    'millrace task list': () => runCommand(server, 'task list'),
    'millrace task launch nothing --wait': () => runCommand(server, 'task launch nothing --wait'),
    'An empty millrace/batch job': () =>
      run(process.execPath, ['bench/batch/empty-job.mjs'], { env }),
  })) {
    await once();
    await bench.compare(work, 'ms', () => medianMs(bench, once), bareNode);
  }
}
