import * as fc from 'fast-check';
import { parseCommands } from './command-line.js';

it('reads back any words that are quoted and escaped', async () => {
  const word = fc.string({ unit: fc.constantFrom(...'a é\t"\'\\#/😀') });
  await fc.assert(
    fc.property(fc.array(word, { minLength: 1 }), fc.constantFrom('"', "'"), (words, quote) => {
      const quoted = words.map(
        (each) => quote + each.replaceAll('\\', '\\\\').replaceAll(quote, `\\${quote}`) + quote,
      );
      expect(parseCommands(quoted.join(' \\\n'), 'test')).toEqual([{ line: 1, words }]);
    }),
    { seed: 3 },
  );
});

it('passes no comment on as arguments', () => {
  const [{ words }] = parseCommands(`task launch a "#" #1 # it's nightly`, 'test');
  expect(words).toEqual(['task', 'launch', 'a', '#', '#1']);
});

it.each(['stream create — name a', 'task create a --definition “b --c=d”'])(
  'names the typographic character in %s',
  (line) => expect(() => parseCommands(line, 'test')).toThrow(/line 1: .*typographic [—“]/),
);
