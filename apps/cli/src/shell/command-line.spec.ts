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
