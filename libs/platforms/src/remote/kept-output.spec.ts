import * as fc from 'fast-check';
import { Masker } from '../local/supervisor/masker.js';
import { KeptOutput } from './kept-output.js';

it('keeps the first and last half of any output, however it is cut', async () => {
  const cases = [fc.array(fc.uint8Array()), fc.integer({ min: 1, max: 60 }), fc.nat(80)];
  const keepsHalves = (pieces, limit, from) => {
    const output = new KeptOutput(limit, new Masker([]));
    for (const piece of pieces) output.write(Buffer.from(piece));
    const all = [...Buffer.concat(pieces).entries()];
    const isKept = (at) => at < Math.floor(limit / 2) || at >= all.length - Math.ceil(limit / 2);
    expect(
      output.read(from).flatMap(({ offset, bytes }) => [...bytes].map((b, n) => [offset + n, b])),
    ).toEqual(all.filter(([at]) => at >= from && isKept(at)));
  };
  await fc.assert(fc.property(...cases, keepsHalves), { seed: 1, numRuns: 300 });
});
