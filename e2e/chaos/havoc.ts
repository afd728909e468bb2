import { appendFileSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { FAULTS } from './faults.js';
import { Random } from './random.js';
import type { Stage } from './stage.js';

const MOST_AT_ONCE = 4;

export interface HavocOptions {
  seed: number;
  /** It goes on until there have been this many faults and the duration is over. */
  faults: number;
  durationMs: number;
  /** The mean time from one fault to the next. */
  intervalMs: number;
  /** One fault in 20 lasts this long, to outlast the timeouts that end a silent session. */
  longestMs: number;
  /** Never ends the second replicas, so that a leak would show in them. */
  soak: boolean;
  signal?: AbortSignal;
}

export interface Inflicted {
  kind: string;
  target: string;
  from: number;
  to: number;
}

/** Inflicts the seed's faults, several at a time, and resolves when the last is undone. */
export async function wreakHavoc(stage: Stage, options: HavocOptions): Promise<Inflicted[]> {
  const { seed, faults, durationMs, intervalMs, longestMs, soak, signal } = options;
  const kinds = Object.entries(FAULTS)
    // A crash erases the counts by which PostgreSQL decides to vacuum, so sizes would tell nothing.
    .filter(([kind]) => !(soak && kind === 'crash PostgreSQL'))
    .filter(([, { applies }]) => applies?.(stage) ?? true);
  const deck = new Random(`${seed} faults`).deal(kinds, ([, { weight }]) => weight);
  const mortal = stage.replicas.filter(({ name }) => !(soak && name.endsWith('-2')));
  const end = Date.now() + durationMs;
  const inflicted: Inflicted[] = [];
  const underWay = new Map<string, Promise<void>>();
  const failures: unknown[] = [];
  const isEnough = (count: number): boolean => count >= faults && Date.now() >= end;

  for (let n = 0; !signal?.aborted && failures.length === 0; n++) {
    // Those under way may yet turn out to have found nothing.
    if (isEnough(inflicted.length + underWay.size)) await Promise.all(underWay.values());
    if (isEnough(inflicted.length)) break;
    const [kind, { plan }] = deck.next().value;
    const random = new Random(`${seed} fault ${n}`);
    const ms = random.oneIn(20) ? longestMs : random.between(100, Math.min(6000, longestMs));
    await sleep(random.between(0, 2 * intervalMs));
    const { target, inflict } = plan({ stage, random, ms, mortal });
    await underWay.get(target);
    if (underWay.size >= MOST_AT_ONCE) await Promise.race(underWay.values());

    const from = Date.now();
    const line = `${new Date(from).toISOString()} ${n}: ${kind}, ${target}, ${ms} ms\n`;
    appendFileSync(join(stage.folder, 'faults.log'), line);
    const undone = inflict().then(
      (outcome) => {
        if (outcome === false) return;
        const count = inflicted.push({ kind, target, from, to: Date.now() });
        if (count % 50 === 0) stage.log(`${count} faults so far.`);
      },
      (error: unknown) => void failures.push(error),
    );
    underWay.set(
      target,
      undone.finally(() => underWay.delete(target)),
    );
  }
  await Promise.all(underWay.values());
  if (failures.length > 0) throw failures[0];
  return inflicted;
}
