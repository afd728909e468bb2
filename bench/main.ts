// `npm run bench -- [--no-peers] [--rounds=3] [--scale=1] [suite...]`. Without names it runs them all.
import { parseArgs } from 'node:util';
import { Bench, type Figure } from './bench.js';
import { describeMachine, printFigure, saveResults } from './results.js';

const SUITES: Record<string, () => Promise<{ default(bench: Bench): Promise<void> }>> = {
  launch: () => import('./launch.js'),
  jar: () => import('./jar.js'),
  messages: () => import('./messages.js'),
  composed: () => import('./composed.js'),
  batch: () => import('./batch/suite.js'),
  'batch-large': async () => ({ default: (await import('./batch/suite.js')).large }),
  partitions: () => import('./batch/partitioned.js'),
  streams: () => import('./streams.js'),
  history: () => import('./history/lists.js'),
  footprint: () => import('./footprint.js'),
  command: () => import('./command.js'),
  sweep: () => import('./history/sweep.js'),
  growth: () => import('./growth/suite.js'),
  schedules: () => import('./schedules.js'),
  locks: () => import('./locks.js'),
  kubernetes: () => import('./kubernetes.js'),
  dashboard: () => import('./dashboard.js'),
};

const { values, positionals } = parseArgs({
  allowPositionals: true,
  allowNegative: true,
  options: {
    peers: { type: 'boolean', default: true },
    rounds: { type: 'string', default: '3' },
    scale: { type: 'string', default: '1' },
  },
});
const options = {
  withPeers: values.peers,
  rounds: Number(values.rounds),
  scale: Number(values.scale),
};
if (!(options.rounds >= 1 && options.scale > 0)) {
  console.error('--rounds takes a number from 1, and --scale a number above 0.');
  process.exit(2);
}
const names = positionals.length > 0 ? positionals : Object.keys(SUITES);
const unknown = names.find((name) => !(name in SUITES));
if (unknown) {
  console.error(`There is no suite "${unknown}". There are: ${Object.keys(SUITES).join(', ')}.`);
  process.exit(2);
}

let current: Bench | undefined;
let abandoning: Promise<never> | undefined;
function abandon(cause: unknown): void {
  if (!abandoning) console.error(cause);
  abandoning ??= Promise.resolve(current?.cleanUp()).then(() => process.exit(1));
}
for (const event of ['SIGINT', 'SIGTERM', 'uncaughtException']) process.on(event, abandon);

console.log(`${describeMachine()}. Median (range) of the rounds.`);
for (const name of names) {
  console.log(`\n== ${name}`);
  const start = performance.now();
  const figures: Figure[] = [];
  const bench = (current = new Bench(options, (figure) => {
    figures.push(figure);
    printFigure(figure);
  }));
  let isComplete = false;
  try {
    await (await SUITES[name]?.())?.default(bench);
    isComplete = true;
  } catch (error) {
    await abandoning;
    console.error(error);
    process.exitCode = 1;
  }
  await bench.cleanUp();
  for (const [peer, settings] of Object.entries(bench.settings))
    console.log(`${peer}: ${settings}`);
  const outcome = isComplete ? `Wrote ${saveResults(name, bench, figures)}` : 'It failed';
  console.log(`Took ${Math.round((performance.now() - start) / 1000)} s. ${outcome}.`);
}
process.exit();
