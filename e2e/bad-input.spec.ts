import { once } from 'node:events';
import { resolve } from 'node:path';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import * as fc from 'fast-check';
import { type Language, LANGUAGES, materialOf } from './bad-input/languages.js';

const PROGRAM = resolve('.cache/bad-input/parsers.mjs');
const [seed, rounds] = [Number(process.env.FUZZ_SEED ?? 1), Number(process.env.FUZZ_ROUNDS ?? 1)];

// At this length linear work takes some milliseconds, and quadratic work many seconds. The cap is
// on the thread's own processor time, which a busy machine does not stretch.
const LONG = 200_000;
const CAP = { cpuMs: 2_000, waitMs: 60_000, heapMb: 256 };

let worker: Worker | undefined;

async function outcomeOf(language: Language, text: string) {
  worker ??= new Worker(PROGRAM, { resourceLimits: { maxOldGenerationSizeMb: CAP.heapMb } });
  worker.postMessage({ language, text });
  try {
    const signal = AbortSignal.timeout(CAP.waitMs);
    const [{ outcome, cpuMs }] = await once(worker, 'message', { signal });
    return cpuMs > CAP.cpuMs ? 'too slow' : outcome;
  } catch (error) {
    await worker.terminate();
    worker = undefined;
    return `hung, ran out of memory or did not start: ${error.message}`;
  }
}

beforeAll(() =>
  build({
    entryPoints: ['e2e/bad-input/parsers.ts'],
    outfile: PROGRAM,
    bundle: true,
    platform: 'node',
    format: 'esm',
    packages: 'external',
    logLevel: 'error',
  }),
);
afterAll(() => worker?.terminate());

describe.each(Object.keys(LANGUAGES) as Language[])('the parser of %s', (language) => {
  const { samples, pieces, longest = LONG, wereSlow = [] } = materialOf(language);
  const [sample, piece] = [fc.constantFrom(...samples), fc.constantFrom(...pieces)];
  const survives = async (text) =>
    expect(await outcomeOf(language, text)).toMatch(/^(read|refused)$/);
  const edit = (text, [place, cut, insert]) => {
    const at = place % (text.length + 1);
    return text.slice(0, at) + insert + text.slice(at + cut);
  };
  const place = fc.noBias(fc.nat(10_000));

  it('reads or refuses a damaged text, and never crashes', async () => {
    for (const text of samples) expect(await outcomeOf(language, text)).toBe('read');
    const insert = fc.oneof(piece, piece, fc.string({ unit: 'binary', maxLength: 1 }));
    const damaged = fc
      .tuple(sample, fc.array(fc.tuple(place, fc.nat(3), insert), { minLength: 1, maxLength: 4 }))
      .map(([text, edits]) => edits.reduce(edit, text));
    const jumbled = fc.array(piece, { maxLength: 12 }).map((some) => some.join(''));
    const property = fc.asyncProperty(fc.oneof(damaged, damaged, jumbled), survives);
    await fc.assert(property, { seed, numRuns: 300 * rounds });
  });

  it('takes no quadratic time on a part that repeats', async () => {
    const repeated = (part) => part.repeat((longest - 200) / part.length);
    for (const part of pieces)
      expect([part, await outcomeOf(language, `${repeated(part)}!`)]).toEqual([
        part,
        expect.stringMatching(/^(read|refused)$/),
      ]);
    for (const text of wereSlow) await survives(text);
    const part = fc.array(piece, { minLength: 1, maxLength: 3 }).map((some) => some.join(''));
    const property = fc.asyncProperty(sample, place, fc.boolean(), part, (text, at, ends, part) =>
      survives(edit(text, [at, ends ? text.length : 0, repeated(part)])),
    );
    await fc.assert(property, { seed, numRuns: 20 * rounds, endOnFailure: true });
  });
});
