import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { gunzipSync } from 'node:zlib';
import * as helpers from '../fixtures/helpers.js';
import * as batch from '../index.js';

const { chunkJob, range, readAll } = helpers;
const file = helpers.scratchFiles();

it('reads fixed-width lines by character, and names a short one', async () => {
  const columns = {
    id: [1, 3, 'integer'],
    name: [4, 8],
    price: [9, 13, 'number'],
    note: [14, 20, 'text?'],
  };
  const read = (text) =>
    readAll(batch.fixedWidthReader({ file: file(text), columns, skipLines: 1 }));
  expect(await read('\uFEFFID NAME\r\n  1Zoë   1.50new\r\n\r\n002😀    2\r\n')).toEqual([
    { id: 1, name: 'Zoë', price: 1.5, note: 'new' },
    { id: 2, name: '😀', price: 2, note: null },
  ]);
  await expect(read('ID\n  1Zoë\n')).rejects.toThrow(/line 2: the line has 6 characters/);
});

it('reads JSON Lines from the matching files of a folder, and keeps the bad lines', async () => {
  file('{"n":3}\n{"n":"x"}', 'b.jsonl');
  const folder = dirname(file('\uFEFF{"n":1}\r\n\r\n{"n":\n{"n":2}\n', 'a.jsonl'));
  const parse = ({ n }) => BigInt(n);
  const reader = batch.jsonLinesReader({ file: batch.filesIn(folder, /\.jsonl$/), parse });
  const job = chunkJob({ reader, skip: { limit: 2 } });
  expect((await job.run()).skipped).toMatchObject([
    { item: '{"n":', reason: expect.stringMatching(/a\.jsonl, line 3/) },
    { item: '{"n":"x"}', reason: expect.stringMatching(/b\.jsonl, line 2/) },
  ]);
  expect(job.written.map(Number)).toEqual([1, 2, 3]);
});

it('copies JSON Lines with every digit of a large id', async () => {
  const [text, copy] = [
    '{"id":9007199254740993,"ids":[-9007199254740993,1.5,"12345678901234567"]}\n',
    file(),
  ];
  const reader = batch.jsonLinesReader({ file: file(text) });
  await chunkJob({ reader, writer: batch.jsonLinesWriter({ file: copy }) }).run();
  expect(readFileSync(copy, 'utf8')).toBe(text);
});

it.each(['[{"n":1},{"n":2}]', '[\n  {"n":1}\n]', '{"n":1},\n{"n":2}'])(
  'says that %j is not JSON Lines',
  (text) =>
    expect(readAll(batch.jsonLinesReader({ file: file(text) }))).rejects.toThrow(
      /line 1:.*one whole value on each line/s,
    ),
);

it('names a file that is missing', () =>
  expect(readAll(batch.csvReader({ file: file() }))).rejects.toThrow(
    /\.csv: there is no such file/,
  ));

it.each([
  ['out/a.csv', batch.csvWriter, `n\n${range(20).join('\n')}\n`],
  ['zip/a.jsonl.gz', batch.jsonLinesWriter, range(20).reduce((all, n) => `${all}{"n":${n}}\n`, '')],
])(
  'writes %s once across restarts, and shows it only when complete',
  async (name, writer, text) => {
    const path = file(undefined, name);
    const job = chunkJob({
      reader: batch.iterableReader(range(20).map((n) => ({ n }))),
      process: helpers.failingOnceAt(({ n }) => n % 7 === 1),
      writer: writer({ file: path }),
      chunkSize: 3,
    });
    await job.run();
    await job.run();
    expect(existsSync(path)).toBe(false);
    await helpers.runUntilComplete(job);
    expect(`${name.endsWith('.gz') ? gunzipSync(readFileSync(path)) : readFileSync(path)}`).toBe(
      text,
    );
    expect(readdirSync(dirname(path))).toHaveLength(1);
  },
);

it('fails rather than leave out a member that the CSV header lacks', async () => {
  const reader = batch.iterableReader([{ a: 1 }, { a: 2, b: 3 }]);
  const { exitMessage } = await chunkJob({
    reader,
    writer: batch.csvWriter({ file: file() }),
  }).run();
  expect(exitMessage).toMatch(/has the member "b"/);
});
