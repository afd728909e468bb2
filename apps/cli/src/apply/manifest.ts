import { dirname, resolve } from 'node:path';
import { pathToFileURL } from 'node:url';
import {
  type Manifest,
  MANIFEST_KINDS,
  type ManifestKind,
  type ManifestNote,
  isRecord,
} from '@millrace/contracts';
import { readPropertiesFile } from '@millrace/settings';
import { filesIn, invalidDefinitions, type Path, readDocuments } from './documents.js';
import { fillValues, valuesOf } from './values.js';

const SECTIONS: string[] = [...MANIFEST_KINDS, 'values', 'environments'];

export interface Sources {
  file: string[];
  env?: string;
  values?: string[];
  set?: [string, string][];
}

export interface LocatedManifest {
  manifest: Manifest;
  /** Puts the file and line before a note from the server. */
  describe(note: ManifestNote): string;
}

/** Joins all the files into one manifest, with its values filled in. */
export function readManifest({
  file: paths,
  env,
  values: valueFiles = [],
  set = [],
}: Sources): LocatedManifest {
  const problems: string[] = [];
  const files = new Map(paths.flatMap(filesIn).map((file) => [resolve(file), file]));
  for (const file of valueFiles) files.delete(resolve(file));
  const documents = [...files.values()].flatMap((file) => readDocuments(file, problems));
  if (problems.length > 0) throw invalidDefinitions(problems);
  const values = new Map([
    ...valuesOf(documents, env, problems),
    ...valueFiles.flatMap((file) => Object.entries(readPropertiesFile(file))),
    ...set,
  ]);

  const manifest: Manifest = {};
  const origins = new Map<string, (rest: Path) => string>();
  for (const { file, content, locate } of documents) {
    for (const key of Object.keys(content).filter((each) => !SECTIONS.includes(each)))
      problems.push(`${locate([key])}: "${key}" is not one of ${SECTIONS.join(', ')}.`);
    for (const kind of MANIFEST_KINDS.filter((each) => content[each] != null)) {
      const items = fillValues(content[kind], values, (name, path) =>
        problems.push(
          `${locate([kind, ...path])}: There is no value "${name}". Give it under "values:", or with --env, --values or --set.`,
        ),
      );
      if (!Array.isArray(items)) {
        problems.push(`${locate([kind])}: "${kind}" must be a list, with "- " before each item.`);
        continue;
      }
      const list = (manifest[kind] ??= []);
      for (const [index, item] of items.entries()) {
        origins.set(`${kind} ${list.length}`, (rest) => locate([kind, index, ...rest]));
        list.push(isRecord(item) ? asSent(kind, item, file) : item);
      }
    }
  }
  if (problems.length === 0 && Object.keys(manifest).length === 0)
    problems.push(
      `${paths.join(', ')}: No .yaml or .yml file there lists any of ${MANIFEST_KINDS.join(', ')}.`,
    );
  if (problems.length > 0) throw invalidDefinitions(problems);

  return {
    manifest,
    describe({ path: [kind, index, ...rest], message }) {
      const where = origins.get(`${kind} ${index}`)?.(rest);
      return (where ? `${where}: ` : '') + message.replaceAll('\n', '\n    ');
    },
  };
}

/** A field without a value is left out, and an app's path counts from the file that names it. */
function asSent(kind: ManifestKind, item: Record<string, unknown>, file: string): object {
  const fields = Object.entries(item).filter(([, value]) => value !== null);
  return Object.fromEntries(
    fields.map(([key, value]) => {
      const isPath =
        kind === 'apps' &&
        /uri$/i.test(key) &&
        typeof value === 'string' &&
        !/^[a-z][\w+.-]+:/i.test(value);
      return [key, isPath ? pathToFileURL(resolve(dirname(file), value)).href : value];
    }),
  );
}
