// Gives deployer properties their types, as Spring's binder does. The types are the client's models.
import * as client from '@kubernetes/client-node';
import { MillraceError } from '@millrace/contracts';
import { parseDuration, relaxed } from '@millrace/settings';
import { parse } from 'yaml';

/** Text, or what keys such as `volumes[0].name` and inline YAML make of it. */
type Written = string | Written[] | { [key: string]: Written };

/** For each type of our own: its fields and their types, or the words that it may be. */
export type Models = Record<string, Record<string, string> | string[]>;

interface ClientModel {
  getAttributeTypeMap(): { name: string; baseName: string; type: string }[];
}

export function treeOf(properties: [key: string, value: string][]): Record<string, Written> {
  const root: Record<string, Written> = Object.create(null);
  for (const [key, value] of properties) {
    const path = [...key.matchAll(/\[([^\]]*)\]|[^.[]+/g)].map(([all, quoted]) => quoted ?? all);
    const last = path.pop() ?? '';
    let node = root;
    for (const part of path) {
      const next = (node[part] ??= Object.create(null) as Written);
      if (typeof next === 'string') throw invalidProperty(key, 'is given both whole and in parts');
      node = next as Record<string, Written>;
    }
    if (last in node) throw invalidProperty(key, 'is given both whole and in parts');
    node[last] = value;
  }
  return root;
}

export function bind(written: Written, type: string, at: string, models: Models): unknown {
  const itemType = /^Array<(.*)>$/.exec(type)?.[1];
  if (itemType)
    return itemsOf(written, itemType, at).map((item, index) =>
      bind(item, itemType, `${at}[${index}]`, models),
    );
  if (type.startsWith('{')) return pairsOf(written, at);
  const model = models[type] ?? (client as unknown as Record<string, ClientModel>)[type];
  if (!model || Array.isArray(model)) return scalar(written, model ?? type, at);

  const fields =
    type in models
      ? Object.entries(model).map(([name, type]) => ({ name, baseName: name, type: String(type) }))
      : (model as ClientModel).getAttributeTypeMap();
  const given = typeof written === 'string' ? yaml(written, at) : written;
  if (typeof given === 'string' || Array.isArray(given))
    throw invalidProperty(at, 'is not a mapping', 'Write it as {key: value, …}.');
  return Object.fromEntries(
    Object.entries(given).map(([key, value]) => {
      const field = fields.find(({ baseName }) => relaxed(baseName) === relaxed(key));
      if (field) return [field.name, bind(value, field.type, `${at}.${key}`, models)];
      const known = fields.map(({ baseName }) => baseName).join(', ');
      throw invalidProperty(`${at}.${key}`, 'is not known', `Use one of ${known}.`);
    }),
  );
}

function itemsOf(written: Written, itemType: string, at: string): Written[] {
  if (Array.isArray(written)) return written;
  if (typeof written !== 'string')
    return Object.keys(written).every((key) => /^\d+$/.test(key))
      ? Object.values(written)
      : [written];
  if (/^\s*[[{]/.test(written)) return itemsOf(yaml(written, at), itemType, at);
  // A comma within single quotes separates nothing: A='x,y',B=z.
  return (written.match(/(?:'[^']*'|[^,])+/g) ?? []).map((item) => item.trim());
}

/** `k:v,k2:v2`, or a mapping, whose keys may have been cut at their dots. */
function pairsOf(written: Written, at: string): Record<string, string> {
  if (typeof written === 'string') {
    if (written.trimStart().startsWith('{')) return pairsOf(yaml(written, at), at);
    return Object.fromEntries(
      (written.match(/(?:"[^"]*"|[^,])+/g) ?? []).map((pair) => {
        const [, key, value = ''] = /^\s*([^:\s]+)\s*:\s*(.*?)\s*$/s.exec(pair) ?? [];
        if (!key)
          throw invalidProperty(at, 'is not a list of pairs', 'Write key:value,key2:value2.');
        return [key, value.replace(/^"(.*)"$/s, '$1')];
      }),
    );
  }
  return Object.fromEntries(
    Object.entries(written).flatMap(([key, value]) =>
      typeof value === 'string'
        ? [[key, value]]
        : Object.entries(pairsOf(value, at)).map(([rest, text]) => [`${key}.${rest}`, text]),
    ),
  );
}

function scalar(written: Written, type: string | string[], at: string): unknown {
  if (typeof written !== 'string') throw invalidProperty(at, 'takes a single value');
  const refuse = (expected: string): never => {
    throw invalidProperty(at, `cannot be "${written}"`, `Give ${expected}.`);
  };
  if (Array.isArray(type))
    return (
      type.find((word) => relaxed(word) === relaxed(written)) ?? refuse(`one of ${type.join(', ')}`)
    );
  const isInteger = /^-?\d+$/.test(written);
  switch (type) {
    case 'boolean':
      return /^(true|false)$/i.test(written) ? /true/i.test(written) : refuse('true or false');
    case 'number':
      // File modes are written in octal, as in Kubernetes' own YAML.
      if (/^0[0-7]+$/.test(written)) return parseInt(written, 8);
      return isInteger ? Number(written) : refuse('a whole number');
    case 'Port':
      return isInteger && Number(written) > 0 && Number(written) < 2 ** 16
        ? Number(written)
        : refuse('a port from 1 to 65535');
    case 'BooleanOrPort':
      return scalar(written, isInteger ? 'Port' : 'boolean', at);
    case 'IntOrString':
      return isInteger ? Number(written) : written;
    case 'Quantity':
      return /^\d+(\.\d+)?([numkMGTPE]|[KMGTPE]i|e\d+)?$/.test(written)
        ? written
        : refuse('a quantity such as 500m, 2 or 512Mi');
    case 'Duration':
      return parseDuration(written) || refuse('a duration such as 90s or 10m');
    default:
      return written;
  }
}

function yaml(text: string, at: string): Written {
  try {
    return (parse(text, { schema: 'failsafe', logLevel: 'error' }) as Written | null) ?? {};
  } catch (error) {
    throw invalidProperty(at, `is not valid YAML: ${(error as Error).message.split(/:?\n/)[0]}`);
  }
}

export function invalidProperty(key: string, problem: string, remedy?: string): MillraceError {
  return new MillraceError('INVALID_DEPLOYER_PROPERTY', {
    kind: 'invalid',
    message: `The deployer property ${key} ${problem}.`,
    remedy,
  });
}
