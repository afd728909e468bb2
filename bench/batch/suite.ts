import type { Bench } from '../bench.js';
import { benchmarkBatch, type Run, type ScenarioResult } from './batch-benchmark.js';
import { benchmarkPartitions } from './partitioned.js';

/**
 * BENCH_ROWS sets the number of rows, BENCH_SPRING=false leaves out the peer that needs Java, and
 * BENCH_DATABASE_URL names a server to use in place of a temporary one.
 */
export default async function batch(bench: Bench): Promise<void> {
  const rows = Number(process.env.BENCH_ROWS ?? 1_000_000);
  await benchmarkBatch({
    rows,
    rounds: bench.rounds,
    spring: process.env.BENCH_SPRING !== 'false',
    serverUrl: process.env.BENCH_DATABASE_URL,
    onResult: (result) => report(bench, result),
    afterwards: (target) => benchmarkPartitions(bench, target, rows),
  });
}

function report(bench: Bench, { name, rows, runs }: ScenarioResult): void {
  const { Millrace: ours = [], ...peers } = runs;
  const compare = (work: string, unit: string, figure: (run: Run) => number, only = /./): void => {
    const besides = Object.entries(peers)
      .filter(([peer]) => only.test(peer))
      .map(([peer, theirs]) => ({ name: peer, values: theirs.map(figure) }));
    for (const beside of besides.length > 0 ? besides : [undefined]) {
      bench.report({ work, unit, values: ours.map(figure), beside });
    }
  };
  if (rows === 0) return compare(name, 'ms', ({ seconds }) => 1000 * seconds);
  compare(name, 'rows/s', ({ seconds }) => rows / seconds);
  compare(`${name}, step alone`, 'rows/s', (run) => rows / (run.stepSeconds ?? NaN), /Spring/);
  compare(`${name}, peak memory`, 'MB', (run) => run.peakMegabytes ?? NaN, /Spring/);
}
