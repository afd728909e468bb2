import { MillraceError } from '@millrace/contracts';

/** One key and its value, from whichever source. */
export interface Entry {
  /** As the user wrote it, for messages. */
  key: string;
  /** The parts of the key; a part in square brackets keeps them. */
  path: string[];
  value: string | string[];
  /** Completes "set in …". */
  origin: string;
  /** The folder that a relative path in the value starts from. */
  base: string;
  /** A `${VARIABLE}` in the value that could not be filled in; it matters only if the entry is used. */
  unsetVariable?: string;
}

export function splitKey(key: string): string[] {
  return key.match(/\[[^[\]]*\]|[^.[]+|\[/g) ?? [];
}

export function joinKey(path: string[]): string {
  return path.map((part, at) => (at === 0 || part.startsWith('[') ? part : `.${part}`)).join('');
}

/** In Spring's names, square brackets quote a map key that holds dots. */
function unquote(part: string): string {
  return part.replace(/^\[(.*)\]$/, '$1');
}

/** What all of Spring's relaxed spellings of a name have in common. */
export function relaxed(name: string): string {
  return name.replace(/[-_.[\]]/g, '').toLowerCase();
}

/**
 * The entries whose key starts with some spelling of `prefix`, with that start taken off their
 * path. A variable's name does not show which `_` was a dot, so parts are compared run together.
 */
export function under(entries: Entry[], prefix: string): Entry[] {
  const wanted = relaxed(prefix);
  return entries.flatMap((entry) => {
    let start = '';
    for (const [at, part] of entry.path.entries()) {
      start += relaxed(part);
      if (start === wanted) return [{ ...entry, path: entry.path.slice(at + 1) }];
      if (!wanted.startsWith(start)) break;
    }
    return [];
  });
}

export function isNamed(entry: Entry, name: string): boolean {
  return relaxed(entry.path.join('')) === relaxed(name);
}

/** The entry that decides a setting: the last one that has a value. */
export function lookUp(entries: Entry[], name: string): Entry | undefined {
  const found = entries.findLast((entry) => entry.value !== '' && isNamed(entry, name));
  if (found?.unsetVariable) {
    throw badSetting(found, `needs the variable ${found.unsetVariable}`, 'Set that variable.');
  }
  return found;
}

/** Groups entries by the first part of their path, which is a name that the user chose. */
export function byName(entries: Entry[]): Map<string, Entry[]> {
  const groups = new Map<string, Entry[]>();
  for (const entry of withoutEmptySections(entries)) {
    const [first = '', ...path] = entry.path;
    const group = groups.get(unquote(first)) ?? [];
    groups.set(unquote(first), group);
    group.push({ ...entry, path });
  }
  return groups;
}

/** Keys and values as written. A list is numbered, which is how Spring reads one. */
export function toProperties(entries: Entry[]): Record<string, string> {
  return Object.fromEntries(
    withoutEmptySections(entries).flatMap(({ path: [first = '', ...rest], value }) => {
      const key = joinKey([unquote(first), ...rest]);
      return Array.isArray(value)
        ? value.map((item, at) => [`${key}[${at}]`, item] as const)
        : [[key, value] as const];
    }),
  );
}

/** Drops the entry of a section that has nothing under it; a value in that place is a mistake. */
export function withoutEmptySections(entries: Entry[]): Entry[] {
  const misplaced = entries.find(({ path, value }) => path.length === 0 && value.length > 0);
  if (misplaced) {
    throw badSetting(misplaced, 'is a section, not a value', 'Write "key: value" lines under it.');
  }
  return entries.filter(({ path }) => path.length > 0);
}

export function badSetting({ key, origin }: Entry, problem: string, remedy: string): MillraceError {
  return new MillraceError('INVALID_SETTING', {
    kind: 'invalid',
    message: `"${key}" in ${origin} ${problem}.`,
    remedy,
  });
}
