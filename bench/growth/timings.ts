export class Timings {
  /** By the work's name, which gives its size at ten times the usual. */
  readonly ms = new Map<string, number>();

  async of<Result>(work: string, run: () => Promise<Result>): Promise<Result> {
    const start = performance.now();
    const result = await run();
    this.ms.set(work, performance.now() - start);
    return result;
  }
}
