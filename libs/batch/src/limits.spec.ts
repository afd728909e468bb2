// Each limit that the manual states for batch jobs, from both sides.
import { chunkJob, range, readAll, scratchFiles } from './fixtures/helpers.js';
import * as batch from './index.js';

const file = scratchFiles();
const x = (length) => 'x'.repeat(length);
const csv = (text) => batch.csvReader({ file: file(text), delimiter: ',', headerLine: 1 });

it.each([
  ['a CSV line', (size) => csv(`a,b\r\n1,${x(size - 2)}\r\n2,y\r\n`)],
  [
    'CSV lines in quotes',
    (size) => csv(`a,b\n1,"${`${x(999)}\n`.repeat(16_000)}${x(size - 16_000_004)}"\n2,y\n`),
  ],
  ['a last line of JSON', (size) => batch.jsonLinesReader({ file: file(`1\n"${x(size - 2)}"`) })],
])('reads %s of 16,777,216 characters, and no more', async (_, readerOf) => {
  expect((await readAll(readerOf(2 ** 24))).length).toBe(2);
  await expect(readAll(readerOf(2 ** 24 + 1))).rejects.toThrow(
    'line 2: the record has more than 16777216 characters',
  );
});

it('runs 10,000 partitions, and no more', async () => {
  let done = 0;
  const run = (count) => {
    const worker = () => batch.taskletStep({ name: 'work', run: () => void done++ });
    const steps = [batch.partitionedStep({ name: 'all', partitioner: () => range(count), worker })];
    return batch.jobHarness(batch.defineJob({ name: 'job', steps })).run();
  };
  expect((await run(10_000)).status).toBe('COMPLETED');
  expect((await run(10_001)).exitMessage).toContain('10000 partitions, not 10001');
  expect(done).toBe(10_000);
});

it('reads a whole number of 15 digits as an integer, and no more', async () => {
  const read = (digits) =>
    readAll(
      batch.csvReader({ file: file(`n\n${'9'.repeat(digits)}\n`), columns: { n: 'integer' } }),
    );
  expect(await read(15)).toEqual([{ n: 999_999_999_999_999 }]);
  await expect(read(16)).rejects.toThrow(/line 2/);
});

it('keeps 10,000 characters of a skipped item', async () => {
  const reader = batch.iterableReader([x(9998), x(9999)]);
  const process = () => Promise.reject(new Error('No.'));
  const { skipped } = await chunkJob({ reader, process, skip: { limit: 2 } }).run();
  expect(skipped.map(({ item }) => item)).toEqual([`"${x(9998)}"`, `"${x(9999)}`]);
});
