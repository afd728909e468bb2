import { execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';

const SAMPLES = 100;
const IDLE_GAP_MS = 20;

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

export function bareSpawn(): Promise<unknown> {
  return once(spawn(TRUE, { stdio: 'ignore' }), 'exit');
}

/** A percentile of the time that the work takes, with an idle gap before each sample. */
export async function latency(
  work: () => Promise<unknown>,
  fraction: number,
  samples = SAMPLES,
): Promise<number> {
  const times: number[] = [];
  while (times.length < samples) {
    await sleep(IDLE_GAP_MS);
    times.push(await elapsedMs(work));
  }
  return percentile(times, fraction);
}

/** A percentile of single spawns, or the total time of many. */
export type FloorWork = { fraction: number } | { count: number; width: number };

/** The same work by a bare `spawn`, in milliseconds. */
export async function floorMs(work: FloorWork): Promise<number> {
  const { stdout } = await promisify(execFile)(process.execPath, [
    'tools/run.js',
    'bench/floor.ts',
    JSON.stringify(work),
  ]);
  return Number(stdout);
}
