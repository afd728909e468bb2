import { type BatchDestinations, batchDestinations } from '@millrace/batch-store';
import type { GraphPlan } from '@millrace/contracts';
import { addressedTo, invalidLaunch, relaxed } from '@millrace/launch';
import { parseDuration } from '@millrace/settings';

const LONGEST_WAIT_MS = 365 * 86_400_000;

export interface GivenOption {
  value: string;
  source: 'saved' | 'launch' | 'argument';
}

/** The options of SCDF's runner that mean something here. The others are accepted and not read. */
export interface RunnerOptions {
  maxWaitMs: number | null;
  maxStartWaitMs: number | null;
  maxRunning: number;
  /** What makes each launch a job instance of its own. */
  incrementer: 'run.id' | 'uuid' | null;
  platform: GivenOption | undefined;
  taskArguments: GivenOption | undefined;
  taskProperties: GivenOption | undefined;
  destinations: BatchDestinations;
}

export function runnerOptions(plan: GraphPlan): RunnerOptions {
  const given = givenOptions(plan);
  const byName = new Map(given.map(([name, option]) => [relaxed(name), option]));
  const option = (name: string): GivenOption | undefined => byName.get(relaxed(name));

  function read<T>(name: string, parse: (text: string) => T | null, remedy: string): T | undefined {
    const text = option(name)?.value.trim();
    if (text === undefined) return undefined;
    const value = parse(text);
    if (value === null) throw invalidLaunch(`The option "${name}" is "${text}".`, remedy);
    return value;
  }
  const flag = (name: string): boolean | undefined => read(name, parseFlag, 'Give true or false.');
  const wait = (name: string): number | null =>
    read(name, parseWait, 'Give milliseconds or a duration such as 90s, of up to a year.') || null;

  const increments = flag('increment-instance-enabled') ?? true;
  return {
    maxWaitMs: wait('max-wait-time'),
    maxStartWaitMs: wait('max-start-wait-time'),
    maxRunning:
      read('split-thread-core-pool-size', parseWidth, 'Give a whole number from 1.') ?? Infinity,
    incrementer: flag('uuid-instance-enabled') ? 'uuid' : increments ? 'run.id' : null,
    platform: option('platform-name'),
    taskArguments: option('composed-task-arguments'),
    taskProperties: option('composed-task-properties'),
    destinations: batchDestinations(
      Object.fromEntries(given.map(([name, { value }]) => [name, value])),
    ),
  };
}

/** From the lowest precedence up. */
function givenOptions(plan: GraphPlan): [string, GivenOption][] {
  const ofRunner = (properties: Record<string, string>): [string, string][] =>
    Object.entries(addressedTo('app', ['composed-task-runner'], properties));
  const fromArguments = plan.args.flatMap((argument): [string, string][] => {
    const [, name, value = 'true'] = /^--([^=]+)(?:=(.*))?$/s.exec(argument) ?? [];
    return name ? [[name.replace(/^app\.composed-task-runner\./, ''), value]] : [];
  });
  const layers = [
    ['saved', ofRunner(plan.savedProperties)],
    ['launch', ofRunner(plan.launchProperties)],
    ['argument', fromArguments],
  ] as const;
  return layers.flatMap(([source, pairs]) =>
    pairs.map(([name, value]): [string, GivenOption] => [name, { value: unquoted(value), source }]),
  );
}

/** A list of arguments arrives with the quotes that held it together. */
function unquoted(value: string): string {
  return /^(?:"[^"]*"|'[^']*')$/.test(value) ? value.slice(1, -1) : value;
}

function parseFlag(text: string): boolean | null {
  if (/^(true|on|yes|1)$/i.test(text)) return true;
  return /^(false|off|no|0)$/i.test(text) ? false : null;
}

function parseWait(text: string): number | null {
  const ms = /^\d+$/.test(text) ? Number(text) : parseDuration(text);
  return ms !== null && ms <= LONGEST_WAIT_MS ? ms : null;
}

function parseWidth(text: string): number | null {
  return /^0*[1-9]\d*$/.test(text) ? Number(text) : null;
}
