import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { describeError, MillraceError, isRecord } from '@millrace/contracts';
import { pastedSpaceIn, withLineFeeds, YAML_AS_WRITTEN } from '@millrace/settings';
import {
  type Alias,
  type Document,
  isMap,
  isNode,
  isScalar,
  isSeq,
  LineCounter,
  parseAllDocuments,
  visit,
} from 'yaml';

const LARGEST_FILE = 8 * 2 ** 20;
const MOST_ALIASES = 10_000;
const PROBLEMS_SHOWN = 50;

export type Path = (string | number)[];

/** One YAML document, which can say on which line each of its parts is written. */
export interface SourceDocument {
  file: string;
  content: Record<string, unknown>;
  /** `file:line` of that part, or of the nearest one around it that exists. */
  locate(path: Path): string;
}

export function invalidDefinitions(
  problems: string[],
  outcome = 'Nothing was changed.',
): MillraceError {
  const more = problems.length - PROBLEMS_SHOWN;
  return new MillraceError('INVALID_DEFINITIONS', {
    kind: 'invalid',
    message: [
      ...problems.slice(0, PROBLEMS_SHOWN),
      ...(more > 0 ? [`And ${more} more.`] : []),
    ].join('\n'),
    remedy: outcome,
  });
}

/** A file itself, or the YAML files in and below a folder, apart from hidden ones. */
export function filesIn(path: string): string[] {
  if (!reading(path, () => statSync(path)).isDirectory()) return [path];
  return reading(path, () => readdirSync(path, { withFileTypes: true }))
    .filter(({ name }) => !name.startsWith('.') && name !== 'node_modules')
    .filter((entry) => entry.isDirectory() || /\.ya?ml$/i.test(entry.name))
    .map(({ name }) => join(path, name))
    .sort()
    .flatMap(filesIn);
}

/** Every scalar is the text that was written. Mistakes are added to `problems`. */
export function readDocuments(file: string, problems: string[]): SourceDocument[] {
  const text = reading(file, () => {
    if (statSync(file).size > LARGEST_FILE) throw new Error('it is larger than 8 MiB');
    return withLineFeeds(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file)));
  });
  const pasted = pastedSpaceIn(text);
  if (pasted) {
    problems.push(`${file}:${pasted.line}: The line has ${pasted.problem}. ${pasted.remedy}`);
    return [];
  }
  const lineCounter = new LineCounter();
  const at = (offset = 0): string => `${file}:${lineCounter.linePos(offset).line}`;
  const documents = parseAllDocuments(text, {
    ...YAML_AS_WRITTEN,
    // The long form quotes the line, which may hold a password.
    prettyErrors: false,
    lineCounter,
  });

  return documents.flatMap((document) => {
    const locate = (path: Path): string => at(offsetOf(document, path));
    const refuse = (offset: number | undefined, problem: string): [] => {
      problems.push(`${at(offset)}: ${problem}.`);
      return [];
    };
    const alias = strayAlias(document);
    if (alias) return refuse(alias.range?.[0], 'Put quotes around a value that starts with "*"');
    const [error] = [...document.errors, ...document.warnings];
    if (error) return refuse(error.pos[0], error.message);
    try {
      const content: unknown = document.toJS({ maxAliasCount: MOST_ALIASES }) ?? {};
      if (!isRecord(content)) throw new Error('Expected keys such as "apps:" and "tasks:"');
      // An anchor that is used inside itself would never end.
      JSON.stringify(content);
      return [{ file, content, locate }];
    } catch (problem) {
      return refuse(offsetOf(document, []), describeError(problem));
    }
  });
}

/** YAML takes an unquoted cron expression such as `* 2 * * *` for an alias. */
function strayAlias(document: Document): Alias | undefined {
  const anchors = new Set<string | undefined>();
  let stray: Alias | undefined;
  visit(document, {
    Value: (_, { anchor }) => void anchors.add(anchor),
    Alias: (_, alias) => void (stray ??= anchors.has(alias.source) ? undefined : alias),
  });
  return stray;
}

function offsetOf(document: Document, path: Path): number | undefined {
  let node: unknown = document.contents;
  let offset = document.contents?.range?.[0];
  for (const part of path) {
    const pair = isMap(node)
      ? node.items.find(({ key }) => isScalar(key) && key.value === part)
      : undefined;
    node = isSeq(node) ? node.items[Number(part)] : pair?.value;
    const start = pair?.key ?? node;
    if (isNode(start)) offset = start.range?.[0];
  }
  return offset;
}

function reading<T>(path: string, read: () => T): T {
  try {
    return read();
  } catch (error) {
    throw invalidDefinitions([`${path}: It cannot be read: ${describeError(error)}.`]);
  }
}
