import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as fc from 'fast-check';
import { readContext, UNREADABLE_CONTEXT } from './read-context.js';

const [everything, doubling, deep] = readFileSync(
  join(__dirname, 'fixtures/contexts.txt'),
  'utf8',
).split('\n');

it('reads what Java serialized, as data', () => {
  expect(readContext(everything, 'boot3')).toEqual({
    text: 'Zürich €\0😀',
    numbers: [1, 2, 1.5, 0.1, '9223372036854775807', true, 'x'],
    exact: ['-0.050', '123456789012345678901'],
    dates: [
      '2024-01-31T00:00:00.000Z',
      '2024-01-31T00:00:00.123Z',
      '2024-01-31T00:00:00.123Z',
      '2024-01-31',
      '10:00:00',
      '2024-01-31T10:15:30.120',
    ],
    maps: [{ a: 1 }, { 7: 'b' }, { c: 3 }, { d: 4 }],
    sets: [[1], [2, 3]],
    arrays: [[1, 2], 'AQID', null],
    units: ['DAYS', 'DAYS'],
    order: { '@class': 'WriteContexts$Order', quantity: 3, customer: 'Zoë', self: '(circular)' },
  });
});

it("reads Batch 4's JSON without its type tags, and mends its characters", () => {
  const text = `{"@class":"java.util.HashMap","city":"ZÃ¼rich","n":5,"long":["java.lang.Long",5],
    "huge":["java.lang.Long",9007199254740993],"since":["java.util.Date",0],
    "files":["java.util.ArrayList",["a","b"]],"order":{"@class":"acme.Order","id":1}}`;
  expect(readContext(text, 'boot2')).toEqual({
    city: 'Zürich',
    n: 5,
    long: 5,
    huge: '9007199254740993',
    since: '1970-01-01T00:00:00.000Z',
    files: ['a', 'b'],
    order: { '@class': 'acme.Order', id: 1 },
  });
});

it("leaves a native job's context as it is", () => {
  const context = { city: 'Zürich', pair: ['java.lang.Long', 5] };
  expect(readContext(JSON.stringify(context), 'native')).toEqual(context);
});

it.each([
  ['references that double at each level', doubling, /more than 1000000 values/],
  ['deep Java objects', deep, /nested more than 200/],
  ['deep JSON', `{"a":${'['.repeat(1e5)}${']'.repeat(1e5)}}`, /nested more than 200/],
  ['a text past the limit', everything.padEnd(17 * 1024 * 1024, 'A'), /longer than/],
  ['a stream that was cut', everything.slice(0, 500), /cut short/],
  ['another format', '<map/>', /JSON/],
])('says why it does not show %s', (_, text, reason) => {
  expect(readContext(text, 'boot3')).toEqual({
    [UNREADABLE_CONTEXT]: expect.stringMatching(reason),
  });
});

it.each([
  ['characters', 16 * 2 ** 20, (size) => `{"a":"${'x'.repeat(size - 8)}"}`],
  ['deep', 200, (size) => `{"a":${'['.repeat(size - 1)}${']'.repeat(size - 1)}}`],
  ['values', 1_000_000, (size) => `{"a":[${Array(size - 2).fill(0)}]}`],
])('shows a context up to its limit of %s, %i', (what, limit, textOf) => {
  expect(Object.keys(readContext(textOf(limit), 'boot3'))).toEqual(['a']);
  expect(readContext(textOf(limit + 1), 'boot3')[UNREADABLE_CONTEXT]).toContain(`${limit} ${what}`);
});

it('gives JSON data for a stream with any damage', async () => {
  const original = Buffer.from(everything, 'base64');
  const change = fc.tuple(fc.integer({ min: 4, max: original.length - 1 }), fc.nat(255));
  await fc.assert(
    fc.property(fc.array(change, { minLength: 1, maxLength: 4 }), (changes) => {
      const bytes = Buffer.from(original);
      for (const [at, value] of changes) bytes[at] = value;
      expect(JSON.stringify(readContext(bytes.toString('base64'), 'boot3'))).toMatch(/^\{/);
    }),
    { seed: 5, numRuns: 3000 },
  );
});
