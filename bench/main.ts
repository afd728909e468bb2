// `npm run bench -- [suite...]`. Without names it runs them all.
import { cpus, totalmem } from 'node:os';
import { type Bench, type Figure, percentile } from './bench.js';

const SUITES: Record<string, () => Promise<{ default(bench: Bench): Promise<void> }>> = {
  launch: () => import('./launch.js'),
  composed: () => import('./composed.js'),
  schedules: () => import('./schedules.js'),
  batch: () => import('./batch/suite.js'),
  messages: () => import('./messages.js'),
};

const digits = new Intl.NumberFormat('en', { maximumSignificantDigits: 3 });
const median = (values: number[]): number => percentile(values, 0.5);

function summary(values: number[], unit: string): string {
  const spread =
    values.length > 1
      ? ` (${digits.format(Math.min(...values))}-${digits.format(Math.max(...values))})`
      : '';
  return `${digits.format(median(values))} ${unit}${spread}`;
}

function report({ work, unit, values, beside }: Figure): void {
  const ratio =
    beside &&
    `${digits.format(median(values) / median(beside.values))}x ${beside.name}, ${summary(beside.values, unit)}`;
  console.log(`${work.padEnd(52)} ${summary(values, unit).padEnd(30)} ${ratio ?? ''}`);
}

const bench: Bench = {
  rounds: Number(process.env.BENCH_ROUNDS ?? 3),
  report,
  async compare(work, unit, ours, { name, measure }) {
    const figure = { work, unit, values: [] as number[], beside: { name, values: [] as number[] } };
    for (let round = 0; round < this.rounds; round++) {
      figure.beside.values.push(await measure());
      figure.values.push(await ours());
    }
    report(figure);
  },
};

const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SUITES);
console.log(
  `${cpus().length} x ${cpus()[0]?.model}, ${Math.round(totalmem() / 2 ** 30)} GiB, Node ${process.version}. Median (range) of ${bench.rounds} rounds.`,
);
for (const name of names) {
  const load = SUITES[name];
  if (!load)
    throw new Error(`There is no suite "${name}". There are: ${Object.keys(SUITES).join(', ')}.`);
  console.log(`\n${name}`);
  await (await load()).default(bench);
}
