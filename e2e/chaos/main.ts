// The fault campaign: `npm run test:chaos -- --help`. See docs/promises.md.
import { randomInt } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import parseDuration from 'parse-duration';
import { Campaign } from './campaign.js';
import { describeTrend, describeVerdict } from './report.js';
import { Gauges } from './soak.js';
import { type BrokerName, BROKERS, Stage } from './stage.js';

function count(text: string): number {
  if (/^\d+$/.test(text)) return Number(text);
  throw new InvalidArgumentError('Give a whole number.');
}

function duration(text: string): number {
  const ms = /[a-z]$/.test(text) ? parseDuration(text) : null;
  if (ms !== null && ms >= 100) return Math.round(ms);
  throw new InvalidArgumentError('Give at least 100ms, with a unit, such as 90s or 30m.');
}

const command = new Command('npm run test:chaos --');
for (const option of [
  new Option('--broker <name>', 'default: each in turn').choices(BROKERS),
  new Option('--seed <number>', 'default: a new one').argParser(count),
  new Option('--faults <number>', 'at least so many on a broker').argParser(count).default(100),
  new Option('--duration <time>', 'and for at least so long').argParser(duration).default(0),
  new Option('--interval <time>', 'between faults').argParser(duration).default(1500, '1.5s'),
  new Option('--longest <time>', 'that a fault lasts').argParser(duration).default(35_000, '35s'),
  new Option('--patience <time>', 'for the work to end').argParser(duration).default(180_000, '3m'),
  new Option('--soak', 'spare the second replicas, and check that nothing grows').default(false),
])
  command.addOption(option.env(`CHAOS_${option.name().toUpperCase()}`));

const {
  broker,
  seed = randomInt(1_000_000),
  ...options
} = command.parse().opts<{
  broker?: BrokerName;
  seed?: number;
  faults: number;
  duration: number;
  interval: number;
  longest: number;
  patience: number;
  soak: boolean;
}>();

const interruption = new AbortController();
const { signal } = interruption;
for (const name of ['SIGINT', 'SIGTERM']) process.on(name, () => interruption.abort());

async function keepsPromises(stage: Stage): Promise<boolean> {
  const campaign = await Campaign.prepare(stage);
  const workload = await campaign.beginWork(seed);
  const gauges = options.soak ? new Gauges(stage) : undefined;
  await campaign.inflict({
    seed,
    signal,
    faults: options.faults,
    durationMs: options.duration,
    intervalMs: options.interval,
    longestMs: options.longest,
    soak: options.soak,
  });
  const trends = gauges?.stop() ?? [];
  stage.log('The faults are over. Waiting for the work to end.');
  const verdict = await campaign.settle(workload, options.patience, signal);
  writeFileSync(join(stage.folder, 'verdict.json'), JSON.stringify(verdict));
  for (const line of [...describeVerdict(verdict), ...trends.map(describeTrend)]) stage.log(line);
  return Object.keys(verdict.violations).length === 0 && trends.every(({ isFlat }) => isFlat);
}

let hasFailed = false;
for (const name of broker ? [broker] : BROKERS) {
  if (signal.aborted) break;
  const stage = new Stage(name, (line) => console.log(`[${name}] ${line}`));
  stage.log(`Seed ${seed}, in ${stage.folder}`);
  const passed = await keepsPromises(stage).catch((error: unknown) => console.error(error));
  await stage.close({ keepFolder: !passed });
  stage.log(passed ? 'Every promise was kept.' : `FAILED. The logs are in ${stage.folder}`);
  hasFailed ||= !passed;
}
process.exit(hasFailed || signal.aborted ? 1 : 0);
