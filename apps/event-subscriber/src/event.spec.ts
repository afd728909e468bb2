import * as fc from 'fast-check';
import { matches, ReceivedEvent } from './event.js';

const received = (body, filter = {}) =>
  new ReceivedEvent({ states: [], taskNames: [], ...filter } as never, {
    destination: 'd',
    key: null,
    headers: {},
    identity: null,
    body: Buffer.from(body),
  });

it('matches a pattern as the equivalent regular expression does', async () => {
  const textOf = (...letters) => fc.string({ unit: fc.constantFrom(...letters), maxLength: 7 });
  await fc.assert(
    fc.property(textOf('a', 'b', '*'), textOf('a', 'b'), (pattern, name) => {
      expect(matches(pattern, name)).toBe(RegExp(`^${pattern.replaceAll('*', '.*')}$`).test(name));
    }),
    { seed: 1, numRuns: 3000 },
  );
});

it('reads nested fields, names with dots and nulls, and nothing inherited', () => {
  const event = received('\ufeff{"outputs":{"out.file":"a"},"exitCode":null,"list":[1,2]}');
  const paths = ['outputs.out.file', 'exitCode', 'list', 'list.1', 'constructor', 'list.2'];
  expect(paths.map((path) => event.field(path))).toEqual([
    'a',
    '',
    '[1,2]',
    '2',
    undefined,
    undefined,
  ]);
});

it('gives bare text only to a subscription without filters', () => {
  const wanted = (filter) => received('Before Chunk Processing', filter).isWanted;
  expect([{}, { states: ['failed'] }, { taskNames: ['*'] }].map(wanted)).toEqual([
    true,
    false,
    false,
  ]);
});
