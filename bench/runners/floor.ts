import { resolve } from 'node:path';
import { run } from '@millrace/testing';
import { type Contender, TRUE } from '../bench.js';

/** The times of single spawns with idle gaps, or the total time of many. */
type FloorWork = { samples: number } | { count: number; width: number };

/** The same work by a bare `spawn`, which records nothing. */
export function floor<Result>(
  work: FloorWork,
  result: (times: number[]) => Result,
): Contender<Result> {
  const args = [resolve('bench/runners/programs/floor.mjs'), TRUE, JSON.stringify(work)];
  return {
    name: 'bare spawn',
    isFloor: true,
    measure: async () => result(JSON.parse(await run(process.execPath, args)) as number[]),
  };
}
