import { dirname } from 'node:path';
import { MillraceError } from '@millrace/contracts';
import type { Environment } from './data-directory.js';
import { parseYamlDocuments, readJavaProperties, readYamlDocuments } from './documents.js';
import { badSetting, splitKey, type Entry } from './entry.js';
import { namedSettings } from './table.js';
import { list, read } from './values.js';

// Every list of entries here is in rising order of precedence.

const COMMAND_LINE = 'the command line';
const ENVIRONMENT = 'the environment';
const VARIABLE = /\$\{([A-Z_][A-Z\d_]*)(?::([^${}]*))?\}/g;

export function flagEntries(flags: Readonly<Record<string, unknown>>, base: string): Entry[] {
  return namedSettings.flatMap(({ name, flag }) => {
    const value = flags[name];
    // Commander reports true for a `--no-…` flag that was not given.
    if (value === undefined || (value === true && flag.startsWith('--no-'))) return [];
    const entry = { key: flag, path: [name], value: String(value), origin: COMMAND_LINE, base };
    // `--data-dir "$UNSET"` must not quietly mean the default.
    if (value === '') throw badSetting(entry, 'is empty', 'Give it a value, or leave it out.');
    return [entry];
  });
}

export function variableEntries(env: Environment, base: string): Entry[] {
  return namedSettings.map(({ name, variable }) => ({
    key: variable,
    path: [name],
    value: env[variable] ?? '',
    origin: ENVIRONMENT,
    base,
  }));
}

/** Spring's names from everywhere but the file, in Spring's order. */
export function springEntries(words: readonly string[], env: Environment, base: string): Entry[] {
  const variables = Object.entries(env)
    .filter(([key]) => /^(spring|server|maven)[_.]/i.test(key))
    .map(([key, value = '']) => {
      const path = key.includes('.') ? splitKey(key) : key.toLowerCase().split('_');
      return { key, path, value, origin: ENVIRONMENT, base };
    });
  const json = env.SPRING_APPLICATION_JSON
    ? parseYamlDocuments(env.SPRING_APPLICATION_JSON, { origin: 'SPRING_APPLICATION_JSON', base })
    : [];
  return [...variables, ...json.flat(), ...words.map((word) => wordEntry(word, base))];
}

function wordEntry(word: string, base: string): Entry {
  const [, key, value] = /^--([^=.]+\.[^=]+)=(.*)$/s.exec(word) ?? [];
  if (key !== undefined && value !== undefined) {
    return { key, path: splitKey(key), value, origin: COMMAND_LINE, base };
  }
  // A stray word may be a password that was meant for the option before it.
  const option = /^-[^=\s]*/.exec(word)?.[0];
  throw new MillraceError('INVALID_SETTING', {
    kind: 'invalid',
    message: option ? `Unknown option "${option}".` : 'A word on the command line has no option.',
    remedy: "See --help for the options. SCDF's settings are written --dotted.name=value.",
  });
}

/** The entries of a settings file, less its documents for Spring profiles that are not active. */
export function fileEntries(file: string, spring: Entry[]): Entry[] {
  if (/\.properties$/i.test(file)) {
    return Object.entries(readJavaProperties(file)).map(([key, value]) => ({
      key,
      path: splitKey(key),
      value,
      origin: file,
      base: dirname(file),
    }));
  }
  const documents = readYamlDocuments(file);
  const chosen = read([...documents.flat(), ...spring], 'spring.profiles.active', list);
  // SCDF turns on "local" by itself when it runs outside a cloud.
  const active = ['local', ...(chosen ?? ['default'])];
  const holds = (profile: string): boolean =>
    profile.startsWith('!') ? !active.includes(profile.slice(1)) : active.includes(profile);
  return documents.filter((document) => profilesOf(document)?.some(holds) ?? true).flat();
}

function profilesOf(document: Entry[]): string[] | undefined {
  return (
    read(document, 'spring.config.activate.on-profile', list) ??
    read(document, 'spring.profiles', list)
  );
}

/** Fills in Spring's `${VARIABLE}` and `${VARIABLE:default}`. */
export function withVariables(entries: Entry[], env: Environment): Entry[] {
  return entries.map((entry) => {
    let unsetVariable: string | undefined;
    const fill = (text: string): string =>
      text.replace(VARIABLE, (whole, name: string, fallback?: string) => {
        const filling = env[name] ?? fallback;
        if (filling === undefined) unsetVariable = name;
        return filling ?? whole;
      });
    const value = Array.isArray(entry.value) ? entry.value.map(fill) : fill(entry.value);
    return { ...entry, value, unsetVariable };
  });
}
