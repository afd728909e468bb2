import type { AppOption } from '@millrace/contracts';
import * as z from 'zod';

const text = z.string().nullish();

const Property = z.object({
  name: z.string(),
  type: text,
  description: text,
  sourceType: text,
  defaultValue: z.unknown().optional(),
  deprecated: z.boolean().nullish(),
  deprecation: z.object({ level: text, reason: text, replacement: text }).nullish(),
});
const Hint = z.object({
  name: z.string(),
  values: z.array(z.object({ value: z.unknown(), description: text })).default([]),
  providers: z
    .array(z.object({ name: z.string(), parameters: z.unknown().default({}) }))
    .default([]),
});
const Document = z.object({
  groups: z.array(z.object({ name: z.string(), type: text })).default([]),
  properties: z.array(Property).default([]),
  hints: z.array(Hint).default([]),
});

type Property = z.infer<typeof Property>;
type Hint = z.infer<typeof Hint>;

export interface Options {
  all: AppOption[];
  /** Those that `app info` lists and that have short names. */
  visible: AppOption[];
}

/** What a jar's `dataflow-configuration-metadata.properties` files make visible. */
export interface Selection {
  classes: Set<string>;
  names: Set<string>;
}

/** The options in documents of Spring's metadata format. With no selection, all are visible. */
export function readOptions(jsonTexts: string[], selection?: Selection): Options {
  const documents = jsonTexts.map((json) => Document.parse(JSON.parse(json)));
  const hints = new Map(documents.flatMap((each) => each.hints).map((hint) => [hint.name, hint]));
  const groupTypes = new Map<string, Set<string>>();
  for (const { name, type } of documents.flatMap(({ groups }) => groups)) {
    groupTypes.set(name, (groupTypes.get(name) ?? new Set<string>()).add(type ?? ''));
  }

  const all = new Map<string, AppOption>();
  const visible = new Map<string, AppOption>();
  for (const property of documents.flatMap(({ properties }) => properties)) {
    const { name: id, sourceType, deprecation } = property;
    if (deprecation?.level?.toLowerCase() === 'error') continue;
    // A file written by hand names no Java types, so there the prefix alone decides.
    const group = prefixesOf(id).find((prefix) =>
      sourceType ? groupTypes.get(prefix)?.has(sourceType) : !selection && groupTypes.has(prefix),
    );
    const option = toOption(property, group ? id.slice(group.length + 1) : id, hints);
    const types = [...(groupTypes.get(group ?? '') ?? [])];
    const isSelected =
      !selection ||
      selection.names.has(id) ||
      (group !== undefined && types.every((type) => selection.classes.has(type)));
    if (isSelected || !all.has(id)) all.set(id, option);
    if (isSelected) visible.set(id, option);
  }
  return { all: [...all.values()], visible: [...visible.values()] };
}

/** The groups that could hold `a.b.c`, nearest first: `a.b`, `a`, and the one with no name. */
function prefixesOf(id: string): string[] {
  return [...[...id.matchAll(/\./g)].map(({ index }) => id.slice(0, index)).reverse(), ''];
}

function toOption(property: Property, name: string, hints: Map<string, Hint>): AppOption {
  const { name: id, deprecated, deprecation } = property;
  const keys = hints.get(`${id}.keys`);
  const values = hints.get(id) ?? hints.get(`${id}.values`);
  const isDeprecated = Boolean(deprecated || deprecation);
  return {
    id,
    name,
    type: property.type ?? null,
    ...described(property.description),
    defaultValue: property.defaultValue ?? null,
    hints: {
      keyHints: hintedValues(keys),
      keyProviders: keys?.providers ?? [],
      valueHints: hintedValues(values),
      valueProviders: values?.providers ?? [],
    },
    deprecation: isDeprecated
      ? {
          level: 'WARNING',
          reason: deprecation?.reason ?? null,
          replacement: deprecation?.replacement ?? null,
        }
      : null,
    deprecated: isDeprecated,
  };
}

function hintedValues(hint: Hint | undefined): unknown[] {
  return hint?.values.map(({ value, description }) => ({ value, ...described(description) })) ?? [];
}

function described(
  description?: string | null,
): Pick<AppOption, 'description' | 'shortDescription'> {
  if (description == null) return { description: null, shortDescription: null };
  const [firstSentence = ''] = description.replace(/\s+/g, ' ').split(/(?<=[.!?]) (?![a-z])/);
  return { description, shortDescription: firstSentence.trim() };
}
