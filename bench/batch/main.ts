// node tools/run.js bench/batch/main.ts [--rows N] [--rounds N] [--no-spring] [--database-url URL]
import { parseArgs } from 'node:util';
import { percentile } from '../bench.js';
import { benchmarkBatch, type Run } from './batch-benchmark.js';

const { values } = parseArgs({
  options: {
    rows: { type: 'string', default: '1000000' },
    rounds: { type: 'string', default: '3' },
    'no-spring': { type: 'boolean', default: false },
    'database-url': { type: 'string' },
  },
});

const results = await benchmarkBatch({
  serverUrl: values['database-url'],
  rows: Number(values.rows),
  rounds: Number(values.rounds),
  spring: !values['no-spring'],
});

const median = (runs: Run[], figure: keyof Run): number =>
  percentile(
    runs.map((run) => run[figure] ?? NaN),
    0.5,
  );

console.table(
  results.flatMap(({ name, rows, runs: byContender }) =>
    Object.entries(byContender).map(([contender, runs]) => {
      const figures = {
        seconds: Number(median(runs, 'seconds').toFixed(3)),
        'rows/s': Math.round(rows / median(runs, 'seconds')),
        'rows/s in the step': Math.round(rows / median(runs, 'stepSeconds')),
        'peak MB': rows && median(runs, 'peakMegabytes'),
      };
      return {
        name,
        contender,
        ...Object.fromEntries(Object.entries(figures).filter(([, n]) => n)),
      };
    }),
  ),
);
