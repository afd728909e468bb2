import { appendFileSync } from 'node:fs';
import { gzipSync } from 'node:zlib';
import * as fc from 'fast-check';
import * as helpers from '../fixtures/helpers.js';
import { csvReader, csvWriter, iterableReader } from '../index.js';

const { chunkJob, range, readAll } = helpers;
const file = helpers.scratchFiles();
const read = (content, options = {}) => readAll(csvReader({ file: file(content), ...options }));

describe('a file as people save it', () => {
  const clean = 'id,first name\n1,Zoë\n2,"two\nlines"\n3,5" nail\n';
  const names = ['Zoë', 'two\nlines', '5" nail'];
  const variants = {
    'a byte-order mark': `\uFEFF${clean}`,
    CRLF: clean.replaceAll('\n', '\r\n'),
    CR: clean.replaceAll('\n', '\r'),
    'mixed line ends': clean.replace('Zoë\n', 'Zoë\r\n'),
    'no last line break': clean.trimEnd(),
    semicolons: clean.replaceAll(',', ';'),
    'a space after each comma': clean.replaceAll(',', ', '),
    'CR, and LF inside quotes': clean.replace(/\n(?!lines)/g, '\r'),
    tabs: clean.replaceAll(',', '\t'),
    'empty rows': `\n${clean.replace('\n2', '\n\n,\n  \n2')}\n\n`,
    'a title': `Staff list\n\n${clean}`,
    'a padded title': `Staff list,\n,\n${clean}`,
    'a title with a comma': `Staff, January\n${clean.replaceAll(',', ';')}`,
    "Excel's separator line": `sep=;\n${clean.replaceAll(',', ';')}`,
    'an empty last column': 'id,first name,\n1,Zoë,\n2,"two\nlines",\n3,5" nail,\n',
  };

  it.each(Object.entries(variants))('reads the same with %s', async (_, content) => {
    expect(await read(content)).toEqual(
      names.map((n, at) => ({ id: `${at + 1}`, 'first name': n })),
    );
    const shouted = content.replace('id', ' ID ').replace('first name', 'First_Name');
    expect(await read(shouted, { columns: { firstName: 'text', id: 'integer' } })).toEqual(
      names.map((firstName, at) => ({ id: at + 1, firstName })),
    );
  });

  it('reads negative numbers as accountants and other locales write them', async () => {
    const rows = await read('n\n(1.5)\n1.5-\n−1.5\n', { columns: { n: 'number' } });
    expect(rows.map(({ n }) => n)).toEqual([-1.5, -1.5, -1.5]);
  });

  it('splits no quoted field where one comma lacks the usual space', async () => {
    expect(await read('id, name\n1,"Lee, Bo"\n')).toEqual([{ id: '1', name: 'Lee, Bo' }]);
  });

  it.each([
    ['windows-1252', Buffer.from('name\nZo\xEB \x80\n', 'latin1')],
    ['utf-16le', Buffer.from('\uFEFFname\nZoë €\n', 'utf16le')],
  ])('reads %s only when told to', async (encoding, content) => {
    await expect(read(content)).rejects.toThrow(/not utf-8 text.*--encoding/s);
    expect(await read(content, { encoding })).toEqual([{ name: 'Zoë €' }]);
  });

  it.each([
    ['number', '1.234,5', { decimal: ',' }, 1234.5, /--decimal/],
    ['decimal', '1,234.50', { decimal: '.' }, '1234.50', /--decimal/],
    ['bigint', '1.000', { decimal: ',' }, '1000', /--decimal/],
    ['date?', '\\N', { nullValue: '\\N' }, null, /--null-value/],
    ['integer', '1.000', { decimal: ',' }, 1000, /--decimal/],
    ['date', '01/02/2024', { dateFormat: 'dd/MM/yyyy' }, '2024-02-01', /--date-format/],
    ['date', '1/2/2024', { dateFormat: 'MM/DD/YYYY' }, '2024-01-02', /--date-format/],
    ['date', 'Feb 1, 2024', { dateFormat: 'MMM d, yyyy' }, '2024-02-01', /--date-format/],
    ['timestamp', '1.2.2024 1:05 PM', { dateFormat: 'd.M.y' }, '2024-02-01T13:05:00', /--date-f/],
  ])('reads the %s %s only with %j', async (type, text, formats, value, advice) => {
    const content = `id;value\n1;${text}\n`;
    await expect(read(content, { columns: { value: type } })).rejects.toThrow(advice);
    expect(await read(content, { columns: { value: type }, ...formats })).toEqual([{ value }]);
  });
});

it.each([
  ['a,b,c\n1,"x\ny",3\n\n4,5\n6,7,8\n', {}, /\.csv, line 5: the row has 2 fields/],
  ['a,b\n1,2,3\n4,5,6\n', {}, /line 2: the row has 3 fields/],
  ['a,b,c\n1,2\n4,5\n', {}, /line 2: the row has 2 fields/],
  ['a,b\n1,2\n3,"open\n4,5\n', {}, /line 3: a quote is not closed/],
  ['a,b\n1,"open\n3,"x"\n', {}, /line 2: a quote is not closed/],
  ['name\nSmith, John\n', { columns: { name: 'text' } }, /line 2: the row has 2 fields/],
  ['a,,c\n1,2,3\n', {}, /line 2: field 2 has a value, and no name/],
  ['a,a\n1,2\n', {}, /more than one column "a"/],
  ['a,b\n1,2\n', { columns: { c: 'text' } }, /has no column "c". It has: a, b/],
  ['a,b\n1,\n', { columns: { b: 'integer' } }, /line 2: column "b" is empty/],
  ['a\n2024-02-30\n', { columns: { a: 'date' } }, /not a date/],
  ['a\n1/2/24\n', { columns: { a: 'date' }, dateFormat: 'd/M/yyyy' }, /not a date/],
  ['a\n1.5\n', { columns: { a: 'number' }, decimal: ',' }, /not a number/],
  ['a\n9007199254740993\n', { columns: { a: 'integer' } }, /up to 15 digits/],
  ['a\n1.23457E+15\n', { columns: { a: 'bigint' } }, /spreadsheet may have rounded/],
  ['a\n2027-\n(-1)\n', { columns: { a: 'number' } }, /line 3.*not a number/],
  ['\n\n', {}, /has no header/],
])('names what is wrong with %j', (content, options, message) =>
  expect(read(content, options)).rejects.toThrow(message),
);

it('loses no other row to a bad quote that is skipped', async () => {
  const reader = csvReader({ file: file('a,b\n1,"open\n2,"x"\n"3"x,y\n4,"z\nz\nz"\n5,"end') });
  const job = chunkJob({ reader, skip: { limit: 3 } });
  expect((await job.run()).skipped.map(({ item }) => item)).toEqual([
    '1,"open',
    '"3"x,y',
    '5,"end',
  ]);
  expect(job.written.map(({ a }) => a)).toEqual(['2', '4']);
});

it('reads a field of megabytes, and refuses a record past the limit', async () => {
  const long = 'line\n'.repeat(400_000);
  expect(await read(`a,b\n1,"${long}"\n2,x\n`)).toEqual([
    { a: '1', b: long },
    { a: '2', b: 'x' },
  ]);
  await expect(read(`a,b\n1,"${long.repeat(9)}`)).rejects.toThrow(/line 2: the record has more/);
});

it('reads back whatever the writer wrote', async () => {
  const text = fc.string({ unit: fc.constantFrom('a', '"', ',', ';', '\n', ' ', 'é', '😀') });
  const rows = fc.array(fc.record({ id: fc.nat(), a: text, b: text }, { noNullPrototype: true }));
  const columns = { id: 'integer', a: 'text', b: 'text' };
  const property = fc.property(rows, fc.constantFrom(',', ';'), async (items, delimiter) => {
    const path = file();
    const writer = csvWriter({ file: path, delimiter, columns: Object.keys(columns) });
    await chunkJob({ reader: iterableReader(items), writer, chunkSize: 3 }).run();
    expect(await readAll(csvReader({ file: path, columns }))).toEqual(items);
  });
  await fc.assert(property, { seed: 5, numRuns: 60 });
});

describe('a restart', () => {
  const rows = (ids) => `Title\nid,note\r\n${ids.map((id) => `${id},"é\r\n${id}"\r\n`).join('')}`;

  it('resumes at its place, across blocks, files and gzip', async () => {
    const files = [file(rows(range(9000))), file(gzipSync(rows(range(9000, 9001))), 'more.csv.gz')];
    const job = chunkJob({
      reader: csvReader({ file: files, columns: { id: 'integer', note: 'text' } }),
      process: helpers.failingOnceAt(({ id }) => id % 3001 === 0 || id === 9001),
      chunkSize: 750,
    });
    expect(await helpers.runUntilComplete(job)).toHaveLength(7);
    expect(job.written).toEqual(range(18_000).map((id) => ({ id, note: `é\n${id}` })));
  });

  it('refuses a file that has changed', async () => {
    const path = file(rows(range(4)));
    const process = helpers.failingOnceAt(({ id }) => id === '3');
    const job = chunkJob({ reader: csvReader({ file: path }), process, chunkSize: 2 });
    await job.run();
    appendFileSync(path, '5,more\n');
    expect((await job.run()).exitMessage).toMatch(/has changed since/);
    expect(job.written).toHaveLength(2);
  });
});
