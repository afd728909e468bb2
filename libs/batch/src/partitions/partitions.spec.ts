import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { createTestDatabase, query } from '@millrace/testing';
import { failingOnceAt, range, scratchFiles } from '../fixtures/helpers.js';
import * as batch from '../index.js';

const path = scratchFiles();
const harnessOf = (options) =>
  batch.jobHarness(
    batch.defineJob({ name: 'job', steps: [batch.partitionedStep({ name: 'all', ...options })] }),
  );
const summary = ({ steps }) => steps.map((s) => `${s.stepName} ${s.status} ${s.writeCount}`);
const tasklets = (run) => (value) =>
  batch.taskletStep({ name: 'work', run: (step) => run(value, step) });

it('runs a partition for each file, and on a restart only those that are unfinished', async () => {
  const files = [path('n\n1\n2\n3\n'), path('n\n4\n5\n')];
  const process = failingOnceAt(({ n }) => n === 3);
  const harness = harnessOf({
    partitioner: batch.filePartitioner(files),
    worker: ({ file }) =>
      batch.chunkStep({
        ...{ name: 'copy', chunkSize: 2, process },
        reader: batch.csvReader({ file, columns: { n: 'integer' } }),
        writer: batch.csvWriter({ file: `${file}.out` }),
      }),
  });
  expect(summary(await harness.run())).toEqual([
    'all FAILED 4',
    'copy:partition0 FAILED 2',
    'copy:partition1 COMPLETED 2',
  ]);
  files.push(path('n\n6\n'));
  expect(summary(await harness.run())).toEqual(['all COMPLETED 1', 'copy:partition0 COMPLETED 1']);
  expect(readFileSync(`${files[0]}.out`, 'utf8')).toBe('n\n1\n2\n3\n');
});

it.each([
  [
    'skewed numbers',
    'SELECT n::bigint * n * n * n AS k FROM generate_series(1, 100) n',
    [25, 25, 25, 25],
  ],
  ['text', 'SELECT md5(n::text) AS k FROM generate_series(1, 100) n', [25, 25, 25, 25]],
  ['fewer rows than ranges', 'SELECT 1 AS k', [1, 0]],
  ['no rows', 'SELECT 1 AS k WHERE false', [0]],
])('splits %s into even key ranges that hold each row once', async (_, rows, sizes) => {
  const url = await createTestDatabase();
  await query(url, `CREATE TABLE source AS ${rows}; CREATE TABLE target (LIKE source)`);
  const source = { url, table: 'source', key: 'k' };
  const { steps } = await harnessOf({
    gridSize: 4,
    partitioner: batch.keyRangePartitioner(source),
    worker: (range) =>
      batch.chunkStep({
        name: 'copy',
        reader: batch.postgresReader({ ...source, range, pageSize: 10 }),
        writer: batch.postgresWriter({ url, table: 'target' }),
      }),
  }).run();
  expect(steps[0]).toMatchObject({ status: 'COMPLETED', exitMessage: '' });
  expect(steps.slice(1).map(({ writeCount }) => writeCount)).toEqual(sizes);
  expect(await query(url, 'TABLE target ORDER BY k')).toEqual(
    await query(url, 'TABLE source ORDER BY k'),
  );
});

it('runs maxWorkers partitions at once, and takes an exit code that one of them chose', async () => {
  let [running, most] = [0, 0];
  const worker = tasklets(async (n, step) => {
    most = Math.max(most, ++running);
    await nextTurn();
    running--;
    if (n === 2) step.setExitCode('EMPTY');
  });
  const result = await harnessOf({ partitioner: () => range(7), maxWorkers: 3, worker }).run();
  expect([result.exitCode, most]).toEqual(['EMPTY', 3]);
});

it('stops its partitions and fails when the time is up', async () => {
  const worker = tasklets(() => nextTurn(batch.CONTINUE));
  const options = { partitioner: () => range(2), maxWorkers: 1, timeoutMs: 20, worker };
  const result = await harnessOf(options).run();
  expect(result.exitMessage).toMatch(/did not finish within 20 ms/);
  expect(result.steps.map(({ status }) => status)).toEqual(['FAILED', 'STOPPED', 'STOPPED']);
});

it('completes when there is nothing to split, and refuses no workers at all', async () => {
  const options = { partitioner: () => [], worker: tasklets(() => undefined) };
  expect(summary(await harnessOf(options).run())).toEqual(['all COMPLETED 0']);
  expect(() => harnessOf({ ...options, maxWorkers: 0 })).toThrow(/maxWorkers must be/);
});
