import * as fc from 'fast-check';
import { definitionTexts, numbered, seeded } from '../fixtures/definitions.js';
import {
  compileFlow,
  parseTask,
  route,
  type StepEnd,
  stepExitStatus,
  type StepOutcome,
  stepsFrom,
} from '../index.js';

const compile = (text: string) => compileFlow(parseTask('nightly', text));
const exit = (exitCode: number | null, exitMessage?: string): StepEnd => ({
  exitCode,
  exitMessage,
});

/** Runs in waves: all that starts together ends together, by default with exit code 0. */
function run(text: string, ends: Record<string, StepEnd> = {}, maxRunning?: number) {
  const flow = compile(text);
  const outcomes = new Map<string, StepOutcome>();
  const waves: string[] = [];
  for (;;) {
    const { start, abandoned, result } = route(flow, outcomes, { maxRunning });
    if (result) return { story: [...waves, result.status].join(' '), abandoned, result };
    if (start.length === 0) throw new Error('The run is stuck.');
    waves.push(start.join('+'));
    for (const label of start) outcomes.set(label, ends[label] ?? exit(0));
  }
}

describe('stepExitStatus', () => {
  it.each([
    [undefined, 'COMPLETED', 'FAILED'],
    [' \n', 'COMPLETED', 'FAILED'],
    ['EXECUTING still', 'COMPLETED', 'FAILED'],
    ['COMPLETED_WITH_SKIPS', 'COMPLETED_WITH_SKIPS', 'FAILED'],
    ['NOOP', 'NOOP', 'FAILED'],
    ['STOPPED early', 'STOPPED early', 'FAILED'],
    ['EMPTY', 'EMPTY', 'EMPTY'],
  ])('turns the message %j into %s, or after a failure %s', (message, success, failure) => {
    expect([0, 4, null].map((code) => stepExitStatus(exit(code, message)))).toEqual([
      success,
      failure,
      failure,
    ]);
  });

  it('can ignore the message', () => {
    expect(stepExitStatus({ ...exit(0, 'EMPTY'), ignoreExitMessage: true })).toBe('COMPLETED');
  });
});

describe('route', () => {
  it.each([
    ['p && <q || r && s> && t', {}, 'p q+r s t COMPLETED'],
    ['p && q', { p: exit(null) }, 'p FAILED'],
    ['p && q', { p: exit(0, 'EMPTY') }, 'p FAILED'],
    ['<p || q && r> && s', { p: exit(1) }, 'p+q r FAILED'],
    // Transitions that do not match
    ["p 'X'->x", {}, 'p COMPLETED'],
    ["p 'X'->x && q", { p: exit(0, 'EMPTY') }, 'p q COMPLETED'],
    ["p 'X'->x && q", { p: exit(1) }, 'p FAILED'],
    ["p 'FAILED'->x", { p: exit(1, 'DISK') }, 'p FAILED'],
    // Transitions that do
    ["p 'FAILED'->x && q", { p: exit(1) }, 'p x COMPLETED'],
    ["<p 'FAILED'->x> && q", { p: exit(1) }, 'p x q COMPLETED'],
    ["p *->x 'FAIL*'->y", { p: exit(1) }, 'p y COMPLETED'],
    ["p ''->x '*A*L*'->y", { p: exit(1) }, 'p y COMPLETED'],
    ["p 'F*'->x 'F????D'->y 'F?ILED'->z", { p: exit(1) }, 'p z COMPLETED'],
    ["p 'FAILED'->x 'FAILED'->y", { p: exit(1) }, 'p x COMPLETED'],
    ["p 'F.*'->x 'failed'->y 'FAIL'->z", { p: exit(1) }, 'p FAILED'],
    ["p 'FAILED'->x 03->y", { p: exit(3) }, 'p y COMPLETED'],
    ["p '3'->x", { p: exit(3) }, 'p FAILED'],
    ["p 0->x 'EMPTY'->y", { p: exit(0, 'EMPTY') }, 'p y COMPLETED'],
    ['p 3->x', { p: exit(0, '3') }, 'p x COMPLETED'],
    // $END and $FAIL
    ['p 1->$END && q', { p: exit(1) }, 'p COMPLETED'],
    ['p 0->$FAIL && q', {}, 'p FAILED'],
    ['<p 0->$END && q || r> && s', {}, 'p+r s COMPLETED'],
    // References
    ['p 0->:z && q && z: r && s', {}, 'p z s COMPLETED'],
    ['p 0->:z && q && z: <r || s> && t', {}, 'p r+s t COMPLETED'],
    ['p 1->:h && q; h: x && y && $FAIL', { p: exit(1) }, 'p h y FAILED'],
    ['p 1->:h && q && z: r; h: x 0->:z', { p: exit(1) }, 'p h z COMPLETED'],
    ['<p 0->:h || q 0->:h> && r; h: x && y', {}, 'p+q h y r COMPLETED'],
    ['<p 0->h: x || q 0->:h> && r', {}, 'p+q h r COMPLETED'],
    ['<p 0->:z || q && r> && s && z: t', {}, 'p+q r z COMPLETED'],
    ['<p 0->:z || q> && z: t', { q: exit(1) }, 'p+q FAILED'],
    ['<p 0->:z || q 0->:y> && r && y: s && z: t', {}, 'p+q y z COMPLETED'],
    ['p 0->:z && <q && z: r || s> && t', {}, 'p z t COMPLETED'],
  ])('runs %s after %j as %s', (text, ends, story) => {
    expect(run(text, ends).story).toBe(story);
  });

  it('starts nothing twice and gives no result while a step runs', () => {
    const outcomes = new Map<string, StepOutcome>([
      ['p', exit(1)],
      ['q', 'running'],
    ]);
    expect(route(parseTask('t', '<p || q>'), outcomes)).toEqual({ start: [], abandoned: [] });
  });

  it('abandons a failed step only when another step takes over', () => {
    const ends = { p: exit(1), q: exit(1), r: exit(1), x: exit(1) };
    expect(run('<p 1->x || q 1->$END || r || s 0->y>', ends).abandoned).toEqual(['p']);
  });

  it('names every step that made the run fail, and why', () => {
    const ends = { p: exit(2), q: exit(0, 'EMPTY'), r: exit(null), s: exit(5) };
    const { result } = run('<p || q || r 1->x || s 5->:h>; h: y && $FAIL', ends);
    const failures = [
      { label: 'p', reason: 'Step "p" ended with exit code 2 and exit status "FAILED".' },
      { label: 'q', reason: expect.stringMatching(/"EMPTY", but .* must end as COMPLETED/) },
      { label: 'r', reason: expect.stringMatching(/no exit code .* none of its transitions/) },
      { label: 's', reason: expect.stringMatching(/exit code 5 .* led to \$FAIL/) },
    ];
    expect(result).toEqual({ status: 'FAILED', ...failures[0], failures });
  });

  it('keeps to a cap, and finishes a branch before it begins another', () => {
    const text = '<p 0->:h || <q || r> && s || t>; h: x';
    expect(run(text, {}, 1).story).toBe('p h q r s t COMPLETED');
    expect(run(text, {}, 2).story).toBe('p+q h+r s+t COMPLETED');
    expect(() => run(text, {}, 0)).toThrow(RangeError);
  });

  it.each([
    ['z: p 1->:z', 'z -> z'],
    ['z: p && <q 1->:h || r>; h: x 0->:z', 'z -> q -> h -> z'],
    ['<z: p || q> && r 1->:z', 'r -> r'],
  ])('refuses the loop in %s', (text, loop) => {
    expect(() => compile(text)).toThrow(
      expect.objectContaining({ code: 'TASK_CYCLE', message: expect.stringContaining(loop) }),
    );
  });

  it('copes with a pattern of many stars', () => {
    const ends = { p: exit(0, 'a'.repeat(2500)) };
    expect(run(`p '${'*a'.repeat(50)}b'->x`, ends).story).toBe('p COMPLETED');
  });

  it.each([
    ['chain', numbered(10_000, (i) => `s${i}: a`).join(' && ')],
    ['split', `<${numbered(10_000, (i) => `s${i}: a`).join(' || ')}>`],
    [
      'nest of sequences',
      `${numbered(9999, (i) => `h${i}: <s${i}: a 0->:h${i + 1}>`).join(';')}; h9999: <s9999: a>`,
    ],
  ])('finds the last step of a %s of 10,000', (_shape, text) => {
    const outcomes = new Map(numbered(9999, (i) => `s${i}`).map((label) => [label, exit(0)]));
    expect(route(compile(text), outcomes).start).toEqual(['s9999']);
  });

  it('runs the same steps to the same result in any order and under any cap', async () => {
    const choices = [exit(0), exit(0), exit(0), exit(0), exit(3), exit(1), exit(0, 'OK')];
    const numbers = fc.array(fc.nat(100), { minLength: 9, maxLength: 9 });
    const loopFree = definitionTexts('wild').filter((text) => {
      try {
        return compile(text).nodes.length > 1;
      } catch (error) {
        return (error as { code?: string }).code !== 'TASK_CYCLE';
      }
    });
    await fc.assert(
      fc.property(loopFree, numbers, fc.integer({ min: 1, max: 4 }), (text, luck, maxRunning) => {
        const flow = compile(text);
        const endOf = (label: string) => choices[luck[Number(label.slice(1)) % 9] % choices.length];
        const outcomes = new Map<string, StepOutcome>();
        const running: string[] = [];
        let routing = route(flow, outcomes, { maxRunning });
        while (!routing.result) {
          expect(routing.start.filter((label) => outcomes.has(label))).toEqual([]);
          for (const label of routing.start) outcomes.set(label, 'running');
          expect(running.push(...routing.start)).toBeLessThanOrEqual(maxRunning);
          const [ended] = running.splice(luck[outcomes.size % 9] % running.length, 1);
          outcomes.set(ended, endOf(ended));
          routing = route(flow, outcomes, { maxRunning });
        }
        const ends = Object.fromEntries(flow.nodes.map(({ label }) => [label, endOf(label)]));
        const undisturbed = run(text, ends);
        expect(routing.result).toEqual(undisturbed.result);
        expect([...outcomes.keys()].sort()).toEqual(
          undisturbed.story.split(/[ +]/).slice(0, -1).sort(),
        );
      }),
      seeded,
    );
  });
});

describe('stepsFrom', () => {
  it.each([
    ['p && q 1->x && r', 'q', 'q r x'],
    ['p && <q && r || s> && t', 'q', 'q r t'],
    ['p && z: <q || r> && s', 'z', 'q r s'],
    ['<<p || q> && r || s> && t', 'q', 'q r t'],
    ['<p 1->:h || q> && r; h: x && y', 'y', 'r y'],
    ['p 1->:h && q; h: x && y 1->$FAIL', 'h', 'h y'],
    ['<p 1->:z || q> && r && z: s', 'z', 'z'],
    ['p 1->:h && q && z: r; h: <x || y 1->:z>', 'x', 'x z'],
  ])('in %s from %s gives %s', (text, label, steps) => {
    expect(stepsFrom(parseTask('t', text), label).sort().join(' ')).toBe(steps);
  });

  it.each(['p', '$END', ''])('refuses %j, which labels no step', (label) => {
    expect(() => stepsFrom(compile('<z: p 1->$END>'), label)).toThrow(/no step labelled/);
  });
});
