import type { MillraceClient } from '@millrace/client';
import { isTerminal, parseTask, stepLabel } from '@millrace/dsl';
import type { Command, Option } from 'commander';
import { splitLine } from './command-line.js';
import { BUILT_IN_COMMANDS, NOT_IN_A_SHELL } from './session.js';

const PATIENCE_MS = 3000;

interface Place {
  /** The words that name the command, such as `task launch`. */
  path: string;
  /** The words after those. */
  given: string[];
  /** The start of the word to complete. */
  start: string;
}

/** The words that could end a line, and the part of it that they complete, as readline takes them. */
export async function complete(
  millrace: Command,
  client: () => MillraceClient,
  line: string,
): Promise<[string[], string]> {
  const { words, last: start = '' } = splitLine(line);
  const given = words[0] === 'help' ? words.slice(1) : words;
  const path: string[] = [];
  let command = millrace;
  for (let next; (next = command.commands.find((each) => each.name() === given[0]));) {
    path.push(given.shift() ?? '');
    command = next;
  }
  const place = { path: path.join(' '), given, start };
  const values = (option: Option | undefined): Promise<string[]> =>
    withinPatience(async () => (option ? valuesOf(option, place, client()) : []));

  const awaited = command.options.find(({ long, required }) => required && long === given.at(-1));
  let candidates;
  if (awaited) candidates = await values(awaited);
  else if (command.commands.length > 0) candidates = spaced(subcommands(command));
  else {
    const position = given.length === 0 ? command.registeredArguments[0]?.name() : undefined;
    const names = await values(command.options.find((each) => each.attributeName() === position));
    const flags = command.options.filter(
      ({ hidden, long = '' }) => !hidden && !given.includes(long),
    );
    const showsFlags = names.length === 0 || start.startsWith('-');
    candidates = showsFlags ? spaced(flags.flatMap(({ long }) => long ?? [])) : names;
  }
  // A definition is one word to the shell, and only its own last word is worth listing.
  const shownFrom = start.lastIndexOf(' ') + 1;
  const matches = candidates.filter((each) => each.startsWith(start));
  return [matches.map((each) => each.slice(shownFrom)), start.slice(shownFrom)];
}

function subcommands(command: Command): string[] {
  const names = command.commands.map((each) => each.name());
  if (command.parent) return names;
  return [...names.filter((name) => !NOT_IN_A_SHELL.includes(name)), ...BUILT_IN_COMMANDS].sort();
}

async function valuesOf(option: Option, place: Place, client: MillraceClient): Promise<string[]> {
  const { path, start } = place;
  const isTask = path.startsWith('task');
  if (option.argChoices) return spaced(option.argChoices);
  switch (option.long) {
    case '--name':
      return /create$|^app register/.test(path) ? [] : spaced(await namesFor(path, client));
    case '--definitionName':
      return spaced(await namesFor('task', client));
    case '--id':
      if (!path.startsWith('app')) return [];
      return spaced((await client.apps.list()).map(({ type, name }) => `${type}:${name}`));
    case '--platformName':
      return isTask ? spaced((await client.tasks.platforms()).map(({ name }) => name)) : [];
    case '--definition':
      return client.completions(isTask ? 'task' : 'stream', start);
    case '--properties':
      return isTask ? propertiesOf(place, client) : [];
    default:
      return [];
  }
}

async function namesFor(path: string, client: MillraceClient): Promise<string[]> {
  if (path.startsWith('task schedule'))
    return (await client.schedules.list()).map(({ scheduleName }) => scheduleName);
  const lists = { app: client.apps, task: client.tasks, stream: client.streams };
  const [, api] = Object.entries(lists).find(([noun]) => path.split(' ')[0] === noun) ?? [];
  return (await api?.list())?.map(({ name }) => name) ?? [];
}

async function propertiesOf({ given, start }: Place, client: MillraceClient): Promise<string[]> {
  const flag = given.findIndex((word) => word === '--definitionName');
  const name = given[(flag < 0 ? given.indexOf('--name') : flag) + 1] ?? '';
  const { apps } = parseTask(name, (await client.tasks.get(name)).dslText);
  const earlier = /^.*,\s*/s.exec(start)?.[0] ?? '';
  const keys = apps
    .filter((app) => !isTerminal(app))
    .map(async (app) => {
      const { options } = await client.apps.info({ type: 'task', name: app.name });
      return options.map((option) => `${earlier}app.${stepLabel(app)}.${option.name}=`);
    });
  return (await Promise.all(keys)).flat();
}

function spaced(words: string[]): string[] {
  return [...new Set(words)].map((word) => `${word} `);
}

/** A server that is away or slow must not hold up the prompt. */
function withinPatience(ask: () => Promise<string[]>): Promise<string[]> {
  return new Promise((resolve) => {
    setTimeout(resolve, PATIENCE_MS, []).unref();
    ask().then(resolve, () => resolve([]));
  });
}
