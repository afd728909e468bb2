import * as fc from 'fast-check';
import { DslError } from '../syntax/dsl-error.js';
import { quote } from '../syntax/values.js';
import { parseStream } from './parse-stream.js';
import { printStream } from './print-stream.js';

const wiring = (text: string) =>
  parseStream('s', text).apps.map(({ type, input, group, output }) => [type, input, group, output]);

describe('the stream DSL', () => {
  it('names each link after the app that writes it', () => {
    expect(wiring('in: http | filter | log')).toEqual([
      ['source', null, null, 's.in'],
      ['processor', 's.in', 's', 's.filter'],
      ['sink', 's.filter', 's', null],
    ]);
  });

  it('reads a tap in the group that it names, and writes a named destination', () => {
    expect(wiring(':shop.http --GROUP=audit > filter > :large')).toEqual([
      ['processor', 'shop.http', 'audit', 'large'],
    ]);
  });

  it('puts a bridge between two destinations', () => {
    expect(parseStream('s', ':a>:b').apps).toMatchObject([{ name: 'bridge', output: 'b' }]);
  });

  it('wires nothing to a lone app or a list', () => {
    expect(wiring('a || b')).toEqual(Array(2).fill(['app', null, null, null]));
    expect(wiring('a')).toEqual([['app', null, null, null]]);
  });

  it.each([
    ['a | b c', 100, 6],
    [':', 148, 0],
    ['a > b', 133, 4],
    ['a > :b.', 112, 7],
    ['a > :b .c', 139, 7],
    ['a > :|', 171, 5],
    ['a | a', 143, 4],
    ['x:a | b', 147, 2],
    ['x: y: a', 156, 3],
    ['a | b || c', 169, 6],
    ['a || b || c > :d', 170, 7],
    [':a > :b | c', 118, 5],
    [Array.from({ length: 101 }, () => 'a').join('|'), 201, 200],
  ])('refuses %s', (text, code, position) => {
    expect(() => parseStream('s', text)).toThrow(`${code}E:(pos ${position})`);
  });

  it('takes a line break at the end, and explains one in the middle', () => {
    expect(parseStream('s', 'time | log\n').apps).toHaveLength(2);
    expect(() => parseStream('s', 'time\n| log')).toThrow('A stream is written on one line.');
  });

  it('prints any value so that it parses back the same', async () => {
    const values = fc.string({ unit: fc.constantFrom(...`a '"|>;*=\n`) });
    await fc.assert(
      fc.property(values, values, (first, second) => {
        const parsed = parseStream(
          's',
          `:d > a --k="x" --v= ${quote(first)} | b --v= ${quote(second)}`,
        );
        expect(parseStream('s', printStream(parsed))).toEqual(parsed);
      }),
      { seed: 1 },
    );
  });

  it('answers any text with a definition or a DslError', async () => {
    const pieces = fc.constantFrom('a', 'b', ' ', ':', '.', '|', '||', '>', '--k', '=', "'", '*');
    await fc.assert(
      fc.property(fc.string({ unit: pieces, maxLength: 12 }), (text) => {
        try {
          expect(parseStream('s', text).apps).not.toHaveLength(0);
        } catch (error) {
          expect(error).toBeInstanceOf(DslError);
        }
      }),
      { seed: 1, numRuns: 2000 },
    );
  });
});
