import type { AppId, AppOption, AppType } from '@millrace/contracts';

export interface Proposal {
  /** The whole definition so far, completed. */
  text: string;
  explanation?: string;
}

export interface Catalog {
  apps: AppId[];
  optionsOf(app: AppId, exhaustive: boolean): Promise<AppOption[]>;
  /** Also proposes the options that an app's metadata does not put forward. */
  showsAll: boolean;
}

// The text is unfinished, so the parsers would refuse it. Only the last app in it matters here.
const TOKEN =
  /--(?:[^\s'"|>]|'[^']*'?|"[^"]*"?)*|'[^']*'?|"[^"]*"?|&&|\|\||->|[|<>();:]|(?:(?!->)[^\s|<>();:&])+/g;
const BEFORE_AN_APP = ['&&', '||', '->', '|', '<', '>', '(', ';'];

/** Ways to go on from the start of a definition: apps, their options, and the options' values. */
export async function propose(
  language: 'task' | 'stream',
  start: string,
  catalog: Catalog,
): Promise<Proposal[]> {
  const tokens: string[] = start.match(TOKEN) ?? [];
  const at = tokens.findLastIndex((token) => BEFORE_AN_APP.includes(token));
  const element = tokens.slice(at + 1);
  // What follows is a destination, or in a task the end of a split.
  if (element[0] === ':' || (tokens[at] === '>' && tokens[0] !== ':')) return [];
  const [name = '', ...options] = element[1] === ':' ? element.slice(2) : element;
  const types = language === 'task' ? ['task'] : streamTypesAfter(tokens[at]);
  const apps = catalog.apps.filter(({ type }) => types.includes(type));
  const app = apps.find((each) => each.name === name);

  const isNaming = options.length === 0 && start.endsWith(name);
  const longer = apps.filter((each) => isNaming && each !== app && each.name.startsWith(name));
  const proposals: Proposal[] = longer.map((each) => ({
    text: start + each.name.slice(name.length),
  }));
  if (!app) return proposals;

  const typed = start.endsWith(options.at(-1) ?? '\0') ? (options.pop() ?? '') : '';
  const before = isNaming ? `${start} ` : start.slice(0, start.length - typed.length);
  const used = options.map((option) => option.slice(2).split('=')[0]);
  const words = (await optionsOf(app, catalog))
    .filter(({ id, name }) => !used.includes(id) && !used.includes(name))
    .flatMap((option) => wordsFor(option, typed));
  if (!typed && (app.type === 'source' || app.type === 'processor')) {
    const next = catalog.apps.filter(({ type }) => streamTypesAfter('|').includes(type));
    words.push(...next.map((each) => ({ text: `| ${each.name}` })));
  }
  return [...proposals, ...words.map((word) => ({ ...word, text: before + word.text }))];
}

function streamTypesAfter(operator: string | undefined): AppType[] {
  if (operator === '||') return ['app'];
  return operator ? ['processor', 'sink'] : ['source', 'app'];
}

async function optionsOf(app: AppId, catalog: Catalog): Promise<AppOption[]> {
  const visible = await catalog.optionsOf(app, false);
  if (!catalog.showsAll) return visible;
  const ids = new Set(visible.map(({ id }) => id));
  const others = (await catalog.optionsOf(app, true)).filter(({ id }) => !ids.has(id));
  // Only a visible option has a short name.
  return [...visible, ...others.map((option) => ({ ...option, name: option.id }))];
}

function wordsFor(
  { id, name, type, hints, shortDescription }: AppOption,
  typed: string,
): Proposal[] {
  const flag = [`--${name}=`, `--${id}=`].find(
    (each) => each.startsWith(typed) || typed.startsWith(each),
  );
  if (!flag) return [];
  if (!typed.startsWith(flag)) return [{ text: flag, explanation: shortDescription ?? undefined }];
  const values = /^(java\.lang\.)?boolean$/i.test(type ?? '')
    ? ['true', 'false']
    : hints.valueHints.map((hint) => String((hint as { value: unknown }).value));
  return values
    .map((value) => ({ text: flag + value }))
    .filter(({ text }) => text.startsWith(typed));
}
