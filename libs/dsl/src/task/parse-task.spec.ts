import { MillraceError } from '@millrace/contracts';
import * as fc from 'fast-check';
import { definitionTexts, numbered, seeded } from '../fixtures/definitions.js';
import { DslError, parseTask, taskLimits } from '../index.js';

function refusal(text: string, name = 'nightly') {
  try {
    parseTask(name, text);
  } catch (error) {
    if (error instanceof DslError) return error;
    throw error;
  }
  throw new Error(`${text} was accepted`);
}

const problems = (text: string) => refusal(text).problems.map((p) => [p.code, p.position]);

describe('parseTask', () => {
  it('lists apps in text order, with transition targets', () => {
    expect(parseTask('t', "in: fetch --n=1 'NONE'->$END && <zip || mail --to=x>").apps).toEqual([
      { label: 'in', name: 'fetch', args: { n: '1' } },
      { label: null, name: '$END', args: {} },
      { label: null, name: 'zip', args: {} },
      { label: null, name: 'mail', args: { to: 'x' } },
    ]);
  });

  it.each([
    ['fetch --n=1', false],
    ['((in: fetch))', false],
    ['<fetch>', true],
    ['in: fetch 1->:in', true],
    ['fetch; z: zip', true],
  ])('tells whether %s is composed', (text, composed) => {
    expect(parseTask('t', text).composed).toBe(composed);
  });

  it.each([
    [`'two words'`, 'two words'],
    [`'o''clock'`, "o'clock"],
    [`"say ""hi"""`, `"say ""hi"""`],
    [`'x'+'y'`, `'x'+'y'`],
    [`max('1 2')`, `max('1 2')`],
    [` "apart"`, 'apart'],
    [`""`, ''],
    ['C:\\in&&out<=é', 'C:\\in&&out<=é'],
    ['1 --v=2', '2'],
  ])('reads the value %s', (written, value) => {
    expect(parseTask('t', `run --v=${written}`).apps[0].args).toEqual({ v: value });
  });

  it('treats __proto__ as any other argument, also through JSON', () => {
    const stored = JSON.stringify(parseTask('t', 'run --__proto__=x --constructor=y'));
    expect(Object.entries(JSON.parse(stored).apps[0].args)).toEqual([
      ['__proto__', 'x'],
      ['constructor', 'y'],
    ]);
  });

  it('starts a secondary sequence at a line break only after a complete flow', () => {
    const text = "fetch\r\n  --n=1\r\n  'X'->:fix\r\n  && zip\r\nfix: mend &&\r\n mail\r\n";
    expect(parseTask('t', text).sequences.map((sequence) => sequence.length)).toEqual([2, 2]);
  });

  it.each([
    ['run -- v=1', 101, 7],
    ['run --v =1', 102, 8],
    ['run --v= 1', 103, 9],
    ['run --v=;', 105, 8],
    ['run --v="', 106, 8],
    ["run --v='", 107, 8],
    ['run -v', 108, 4],
    ['<(x) && y>', 111, 5],
    ['', 112, 0],
    ['run &&', 112, 6],
    ['run\\', 114, 3],
    ['run 1->(x)', 118, 7],
    ['run --a .b=1', 145, 8],
    ['x y z &', 150, 6],
    ['x | y', 151, 2],
    ['run 2147483648->x', 154, 4],
    ['g: (run)', 155, 3],
    ['g: h: run', 156, 3],
    ['run->x', 157, 3],
    ['größe', 162, 2],
    ['(x) && y', 163, 4],
  ])('refuses %j with %d at %d', (text, code, position) => {
    expect(problems(text)).toEqual([[code, position]]);
    expect(refusal(text).code).toBe('PARSE');
  });

  it('checks the name after the grammar and before leftover tokens', () => {
    expect(refusal('run &&', '1st').problems[0].code).toBe(112);
    expect(refusal('run on', '1st').problems[0].code).toBe(123);
    expect(parseTask('übertrag-2', 'run').name).toBe('übertrag-2');
  });

  it('collects every validation problem, with unknown labels last', () => {
    const text = 'x 1->:no && x && x: y && k: y && k: y && k; (z)';
    expect(problems(text)).toEqual([
      [166, 12],
      [164, 17],
      [159, 33],
      [165, 41],
      [158, 45],
      [160, 2],
    ]);
    expect(refusal(text).code).toBe('TASK_VALIDATION');
    expect(refusal(text).message.match(/^\d+E:\(pos \d+\): /gm)).toHaveLength(6);
  });

  it('shows the faulty line with a caret under the place', () => {
    const error = refusal('fetch &&\n\tzip & mail\n&& more');
    expect(error).toBeInstanceOf(MillraceError);
    expect(error).toMatchObject({ kind: 'invalid', remedy: expect.any(String) });
    expect(error.message.split('\n')).toEqual([
      expect.stringMatching(/^150E:\(pos 14\): /),
      ' zip & mail',
      '     ^',
    ]);
  });

  it('shows only the surroundings of the place in a long line', () => {
    const steps = numbered(500, (i) => `s${i}`).join(' && ');
    const [, line, caret] = refusal(`${steps} # ${steps}`).message.split('\n');
    expect(line.length).toBeLessThan(120);
    expect(line[caret.indexOf('^')]).toBe('#');
  });

  it('accepts a definition at each limit and refuses one past it', () => {
    const long = (length: number) => `run --v=${'x'.repeat(length - 8)}`;
    const chain = (length: number) => numbered(length, (i) => `s${i}`).join(' && ');
    const nested = (depth: number) => `${'<'.repeat(depth)}run${'>'.repeat(depth)}`;
    for (const [make, limit, code] of [
      [long, taskLimits.textLength, 200],
      [chain, taskLimits.apps, 201],
      [nested, taskLimits.depth, 202],
    ] as const) {
      expect(parseTask('t', make(limit)).apps).not.toHaveLength(0);
      expect(refusal(make(limit + 1)).problems[0].code).toBe(code);
    }
    expect(refusal('('.repeat(200_000)).problems[0].code).toBe(202);
  });

  it('answers any text with a definition or an error that points into the text', async () => {
    const pieces = [...`ab1 \n'"<>():;.=*|&-\\é`, '--', '->', '&&', '||', '$END', '--k='];
    const soup = fc.string({ unit: fc.constantFrom(...pieces), maxLength: 20 });
    const damaged = fc
      .tuple(definitionTexts('wild'), fc.nat(), soup)
      .map(([text, at, piece]) => text.slice(0, at % text.length) + piece + text.slice(at % 97));
    await fc.assert(
      fc.property(fc.oneof(soup, damaged, fc.string({ unit: 'binary' })), (text) => {
        try {
          return parseTask('t', text).apps.length > 0;
        } catch (error) {
          return (
            error instanceof DslError && error.problems.every((p) => p.position <= text.length)
          );
        }
      }),
      { ...seeded, numRuns: 3000 },
    );
  });
});
