import { mapValues, isRecord } from '@millrace/contracts';
import { type Path, type SourceDocument } from './documents.js';

const REFERENCE = /(\$?)(\$\{values\.([^${}]*)\})/g;

export type Values = Map<string, string>;

/** The documents' own values, with those of the chosen environment over them. */
export function valuesOf(
  documents: SourceDocument[],
  environment: string | undefined,
  problems: string[],
): Values {
  const collect = (path: string[]): Values => {
    const values: Values = new Map();
    for (const { content, locate } of documents) {
      const section = path.reduce<unknown>((part, key) => Object(part)[key], content) ?? {};
      if (!isRecord(section)) problems.push(`${locate(path)}: Expected "name: value" lines.`);
      for (const [name, value] of Object.entries(isRecord(section) ? section : {})) {
        const where = locate([...path, name]);
        if (typeof value !== 'string')
          problems.push(`${where}: "${name}" needs one value, such as text.`);
        else if ((values.get(name) ?? value) !== value)
          problems.push(`${where}: The value "${name}" is given twice, differently.`);
        else values.set(name, value);
      }
    }
    return values;
  };
  if (environment === undefined) return collect(['values']);

  const known = new Set(
    documents.flatMap(({ content }) => Object.keys(content.environments ?? {})),
  );
  if (!known.has(environment))
    problems.push(
      `There is no environment "${environment}". The files have: ${[...known].join(', ') || 'none'}.`,
    );
  return new Map([...collect(['values']), ...collect(['environments', environment])]);
}

/** Fills in `${values.NAME}`. It works on parsed text, so no value can change a file's structure. */
export function fillValues(
  content: unknown,
  values: Values,
  onMissing: (name: string, path: Path) => void,
): unknown {
  return mapTexts(content, (text, path) =>
    text.replace(REFERENCE, (_, escape: string, reference: string, name: string) => {
      if (!escape && !values.has(name)) onMissing(name, path);
      return escape ? reference : (values.get(name) ?? '');
    }),
  );
}

/** Writes content so that `fillValues` gives it back as it is. */
export function escapeValues(content: unknown): unknown {
  return mapTexts(content, (text) => text.replace(REFERENCE, '$1$$$2'));
}

function mapTexts(
  content: unknown,
  convert: (text: string, path: Path) => string,
  path: Path = [],
): unknown {
  const part = (value: unknown, key: string | number): unknown =>
    mapTexts(value, convert, [...path, key]);
  if (typeof content === 'string') return convert(content, path);
  if (Array.isArray(content)) return content.map(part);
  return isRecord(content) ? mapValues(content, part) : content;
}
