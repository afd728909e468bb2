import type { Bench } from '../bench.js';
import { benchmarkBatch, type Run } from './batch-benchmark.js';

/** BENCH_ROWS sets the number of rows, and BENCH_SPRING=false leaves out the peer that needs Java. */
export default async function batch(bench: Bench): Promise<void> {
  const results = await benchmarkBatch({
    rounds: bench.rounds,
    rows: Number(process.env.BENCH_ROWS ?? 1_000_000),
    spring: process.env.BENCH_SPRING !== 'false',
  });
  for (const { name, rows, runs } of results) {
    const { Millrace: ours = [], ...peers } = runs;
    const compare = (
      work: string,
      unit: string,
      figure: (run: Run) => number,
      only = /./,
    ): void => {
      const besides = Object.entries(peers)
        .filter(([peer]) => only.test(peer))
        .map(([peer, theirs]) => ({ name: peer, values: theirs.map(figure) }));
      for (const beside of besides.length > 0 ? besides : [undefined]) {
        bench.report({ work, unit, values: ours.map(figure), beside });
      }
    };
    if (rows === 0) {
      compare(name, 'ms', ({ seconds }) => 1000 * seconds);
      continue;
    }
    compare(name, 'rows/s', ({ seconds }) => rows / seconds);
    compare(`${name}, step alone`, 'rows/s', (run) => rows / (run.stepSeconds ?? NaN), /Spring/);
    compare(`${name}, peak memory`, 'MB', (run) => run.peakMegabytes ?? NaN, /Spring/);
  }
}
