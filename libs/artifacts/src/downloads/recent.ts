/** The keys that were marked within the last so many milliseconds. */
export class Recent {
  private readonly marks = new Map<string, number>();

  constructor(private readonly milliseconds: number) {}

  has(key: string): boolean {
    return performance.now() - (this.marks.get(key) ?? -Infinity) < this.milliseconds;
  }

  mark(key: string): void {
    this.marks.set(key, performance.now());
  }

  forget(key: string): void {
    this.marks.delete(key);
  }
}
