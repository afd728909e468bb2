import * as fc from 'fast-check';
import { LogLines, MOST_LINES } from './log-lines.js';

function read(...pieces: string[]) {
  const log = new LogLines();
  for (const piece of pieces) log.append(piece);
  return log;
}
const linesOf = (log: LogLines) => Array.from({ length: log.length }, (_, index) => log.at(index));

it('gives the same lines wherever the text is cut', async () => {
  const text = 'one\r\n\n\x1b[31mred\x1b[0m\nlast';
  await fc.assert(
    fc.property(fc.nat(text.length), (cut) => {
      expect(linesOf(read(text.slice(0, cut), text.slice(cut)))).toEqual([
        'one',
        '',
        'red',
        'last',
      ]);
    }),
    { seed: 1 },
  );
});

it('folds a very long line without losing any of it', () => {
  const lines = linesOf(read('x'.repeat(4500), 'y\n'));
  expect([lines.length, lines.join('')]).toEqual([3, `${'x'.repeat(4500)}y`]);
});

it('keeps the end of a log that is too long to show, and searches it in any case', () => {
  const log = read('early\n'.repeat(MOST_LINES), 'an Error (a.b)\n');
  expect([log.length, log.dropped, log.search('error (A.')]).toEqual([
    MOST_LINES,
    1,
    [MOST_LINES - 1],
  ]);
});
