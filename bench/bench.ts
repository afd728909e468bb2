import { existsSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const IDLE_GAP_MS = 20;

/** How many tasks run at once, which is Millrace's default limit. */
export const WIDTH = 20;

/** The task of every workload: a real process that does nothing. */
export const TRUE = ['/usr/bin/true', '/bin/true'].find(existsSync) ?? 'true';

export interface Rival {
  name: string;
  /** It does less than the work: it shows what is possible, and is no peer. */
  isFloor?: boolean;
  /** How its work differs from the row's. */
  note?: string;
}

export interface Figure {
  work: string;
  /** More is better if it ends in `/s`, and otherwise less. */
  unit: string;
  /** One value for each round. */
  values: number[];
  /** The same work without Millrace, or by peers, measured in the same rounds. */
  beside?: (Rival & { values: number[] })[];
  /** The chart leaves it out. */
  isDetail?: boolean;
}

export interface Contender<Result = number> extends Rival {
  /** For one that is too slow to take part in every round. */
  rounds?: number;
  measure(): Promise<Result>;
}

/** Makes a row of what the rounds gave. */
export type RowOf<Result> = (
  work: string,
  unit: string,
  value: (result: Result) => number,
  options?: Pick<Figure, 'isDetail'> & { peersOnly?: boolean },
) => void;

export interface BenchOptions {
  /** How many times each measurement is repeated. */
  rounds: number;
  /** The sizes of the work are multiplied by this. */
  scale: number;
  withPeers: boolean;
}

/** One run of one suite. */
export class Bench {
  /** The version and settings of each peer that was started. */
  readonly settings: Record<string, string> = {};
  private readonly cleanUps: (() => Promise<unknown>)[] = [];

  constructor(
    readonly options: BenchOptions,
    readonly report: (figure: Figure) => void,
  ) {}

  /** Sets a peer up, unless the peers are left out. */
  async peer<Peer>(start: (bench: Bench) => Promise<Peer>): Promise<Peer | undefined> {
    return this.options.withPeers ? start(this) : undefined;
  }

  /** A size of work, which a trial run shrinks. */
  sized(count: number): number {
    return Math.ceil(count * this.options.scale);
  }

  /** Runs once: when its result is called, or else when the suite ends, fails or is interrupted. */
  defer(cleanUp: () => unknown): () => Promise<unknown> {
    let started: Promise<unknown> | undefined;
    const once = (): Promise<unknown> => (started ??= Promise.resolve().then(cleanUp));
    this.cleanUps.unshift(once);
    return once;
  }

  async cleanUp(): Promise<void> {
    for (const cleanUp of [...this.cleanUps]) await cleanUp().catch(console.error);
  }

  /** Measures all in turn, round after round, so that they meet the same machine. */
  async inTurn<Result>(
    ours: () => Promise<Result>,
    ...others: (Contender<Result> | undefined)[]
  ): Promise<RowOf<Result>> {
    const own: Result[] = [];
    const rivals = others.flatMap((other) => (other ? { ...other, results: [] as Result[] } : []));
    for (let round = 0; round < this.options.rounds; round++) {
      own.push(await ours());
      for (const { measure, results, rounds = Infinity } of rivals)
        if (round < rounds) results.push(await measure());
    }
    return (work, unit, value, { isDetail, peersOnly } = {}) => {
      const beside = rivals
        .filter(({ isFloor }) => !(peersOnly && isFloor))
        .map(({ name, isFloor, note, results }) => ({
          name,
          isFloor,
          note,
          values: results.map(value),
        }));
      this.report({ work, unit, values: own.map(value), beside, isDetail });
    };
  }

  async compare(
    work: string,
    unit: string,
    ours: () => Promise<number>,
    ...others: (Contender | undefined)[]
  ): Promise<void> {
    (await this.inTurn(ours, ...others))(work, unit, (value) => value);
  }
}

export function percentile(values: number[], fraction: number): number {
  return values.toSorted((a, b) => a - b)[Math.ceil(fraction * values.length) - 1] ?? NaN;
}

export function median(values: number[]): number {
  return percentile(values, 0.5);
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

/** The times that the work takes, with an idle gap before each. */
export async function sampleMs(work: () => Promise<unknown>, samples: number): Promise<number[]> {
  const times: number[] = [];
  while (times.length < samples) {
    await sleep(IDLE_GAP_MS);
    times.push(await elapsedMs(work));
  }
  return times;
}

export async function perSecond(count: number, work: () => Promise<unknown>): Promise<number> {
  return (1000 * count) / (await elapsedMs(work));
}
