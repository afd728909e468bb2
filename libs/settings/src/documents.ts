import { readFileSync, statSync } from 'node:fs';
import { dirname } from 'node:path';
import { describeError, MillraceError } from '@millrace/contracts';
import { getProperties } from 'properties-file';
import type * as Yaml from 'yaml';
import { joinKey, splitKey, type Entry } from './entry.js';
import { pastedSpaceIn, withLineFeeds, YAML_AS_WRITTEN } from './yaml-text.js';

const MAX_FILE_BYTES = 1024 * 1024;
const MAX_DEPTH = 64;

type Source = Pick<Entry, 'origin' | 'base'>;

export function readYamlDocuments(path: string): Entry[][] {
  return parseYamlDocuments(readText(path), { origin: path, base: dirname(path) });
}

export function readJavaProperties(path: string): Record<string, string> {
  const text = readText(path);
  try {
    return { ...getProperties(text) };
  } catch {
    throw unreadable(path, 'it has a malformed \\u escape', 'Write each backslash twice.');
  }
}

/** The entries of each document. JSON is YAML too. Every value is the text that was written. */
export function parseYamlDocuments(given: string, source: Source): Entry[][] {
  // eslint-disable-next-line @typescript-eslint/no-require-imports -- most starts read no YAML
  const { parseAllDocuments } = require('yaml') as typeof Yaml;
  const text = withLineFeeds(given);
  const pasted = pastedSpaceIn(text);
  if (pasted)
    throw unreadable(source.origin, `line ${pasted.line} has ${pasted.problem}`, pasted.remedy);
  return parseAllDocuments(text, YAML_AS_WRITTEN).map((document) => {
    const content = contentOf(document, source.origin);
    if (content === null) return [];
    if (content instanceof Map) return flatten(content, [], source);
    throw unreadable(source.origin, 'it holds no keys', 'Write "key: value", with the space.');
  });
}

function contentOf(document: Yaml.Document, origin: string): unknown {
  // An unknown tag is only a warning, and would turn the password `!secret` into nothing.
  const [error] = [...document.errors, ...document.warnings];
  // The parser's own messages quote the text, which may be a password.
  if (error) {
    const problem = error.code.toLowerCase().replaceAll('_', ' ');
    throw unreadable(
      origin,
      `line ${error.linePos?.[0].line} is malformed (${problem})`,
      'Indent with spaces, give each key once, and quote values that hold punctuation.',
    );
  }
  try {
    return document.toJS({ mapAsMap: true });
  } catch {
    throw unreadable(
      origin,
      'an alias has no anchor, or is repeated too often',
      'Quote keys and values that start with "*".',
    );
  }
}

function flatten(value: unknown, path: string[], source: Source, depth = 0): Entry[] {
  if (depth > MAX_DEPTH) {
    throw unreadable(source.origin, `it nests more than ${MAX_DEPTH} deep`, 'Use dotted keys.');
  }
  const entry = (text: Entry['value']): Entry[] => [
    { ...source, key: joinKey(path), path, value: text },
  ];
  const descend = (child: unknown, key: string): Entry[] =>
    flatten(child, [...path, ...splitKey(key)], source, depth + 1);

  if (value instanceof Map) {
    if (value.size === 0 && depth > 0) return entry('');
    return [...value].flatMap(([key, child]) => descend(child, String(key)));
  }
  if (!Array.isArray(value)) return entry(String(value ?? ''));
  if (value.every((item) => typeof item === 'string')) return entry(value);
  return value.flatMap((child, at) => descend(child, `[${at}]`));
}

export function readText(path: string): string {
  let bytes: Buffer;
  try {
    if (statSync(path).size > MAX_FILE_BYTES) throw new Error('it is larger than 1 MiB');
    bytes = readFileSync(path);
  } catch (error) {
    throw unreadable(path, describeError(error), 'Check the path and its permissions.');
  }
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    throw unreadable(path, 'it is not UTF-8 text', 'Save it as UTF-8.');
  }
}

function unreadable(origin: string, reason: string, remedy: string): MillraceError {
  return new MillraceError('UNREADABLE_PROPERTIES', {
    kind: 'invalid',
    message: `Cannot read ${origin}: ${reason}.`,
    remedy,
  });
}
