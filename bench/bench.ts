import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';

/** The task of every workload: a real process that does nothing. */
export const TRUE = ['/usr/bin/true', '/bin/true'].find(existsSync) ?? 'true';

export interface Figure {
  work: string;
  unit: string;
  /** One value for each round. */
  values: number[];
  /** The same work without Millrace, or by a peer, measured in the same rounds. */
  beside?: { name: string; values: number[] };
}

export interface Bench {
  /** How many times each measurement is repeated. */
  rounds: number;
  report(figure: Figure): void;
  /** Measures both in turn, round after round, so that they meet the same machine. */
  compare(
    work: string,
    unit: string,
    ours: () => Promise<number>,
    beside: { name: string; measure: () => Promise<number> },
  ): Promise<void>;
}

export function percentile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(fraction * values.length) - 1] ?? NaN;
}

export async function elapsedMs(work: () => Promise<unknown>): Promise<number> {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

/** Does the work `count` times, at most `width` at once. */
export async function inParallel(
  count: number,
  width: number,
  work: () => Promise<unknown>,
): Promise<void> {
  let left = count;
  const worker = async (): Promise<void> => {
    while (left-- > 0) await work();
  };
  await Promise.all(Array.from({ length: width }, worker));
}

/** The floor: start the process and wait for it, recording nothing. */
export function bareSpawn(): Promise<unknown> {
  return once(spawn(TRUE, { stdio: 'ignore' }), 'exit');
}
