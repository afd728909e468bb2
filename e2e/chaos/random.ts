import { createHash } from 'node:crypto';

/** Choices that depend only on a name, so that a seed gives the same ones whatever the timing. */
export class Random {
  private drawn = 0;

  constructor(private readonly name: string) {}

  /** From `low` to `high`, both included. */
  between(low: number, high: number): number {
    const digest = createHash('sha256').update(`${this.name} ${this.drawn++}`).digest();
    return low + (digest.readUInt32BE() % (high - low + 1));
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1;
  }

  pick<T>(items: readonly T[]): T {
    return items[this.between(0, items.length - 1)] as T;
  }

  /** Deals each kind as often as its weight says, again and again. A deck opens with one of each. */
  *deal<Kind>(kinds: Kind[], weightOf: (kind: Kind) => number): Generator<Kind, never> {
    const rest = kinds.flatMap((kind) => Array<Kind>(weightOf(kind) - 1).fill(kind));
    for (;;)
      for (const cards of [[...kinds], [...rest]])
        while (cards.length > 0) yield* cards.splice(this.between(0, cards.length - 1), 1);
  }
}
