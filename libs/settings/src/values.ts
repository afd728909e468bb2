import { absolutePath } from './data-directory.js';
import { parseDuration } from './duration.js';
import { badSetting, lookUp, type Entry } from './entry.js';

/** How a setting's text becomes its value. */
export interface ValueType<T> {
  /** Stands for the value in `--help`. */
  placeholder: string;
  /** Completes "Give …". */
  expected: string;
  /** Undefined when the text is not of this type. */
  parse(text: string, base: string): T | undefined;
  /** The value may hold a password, so no message repeats it. */
  sensitive?: boolean;
}

export function valueOf<T>(entry: Entry, type: ValueType<T>): T {
  const written = String(entry.value).trim();
  const misplacedList = Array.isArray(entry.value) && (type as ValueType<unknown>) !== list;
  const value = misplacedList ? undefined : type.parse(written, entry.base);
  if (value !== undefined) return value;
  const shown = type.sensitive || written.includes('@') ? 'a value' : `the value "${written}",`;
  const problem = misplacedList ? 'is a list' : `has ${shown} which is not valid`;
  throw badSetting(entry, problem, `Give ${type.expected}.`);
}

export function read<T>(entries: Entry[], name: string, type: ValueType<T>): T | undefined {
  const entry = lookUp(entries, name);
  return entry && valueOf(entry, type);
}

export const text: ValueType<string> = {
  placeholder: 'text',
  expected: 'one piece of text',
  parse: (written) => written,
};

export const list: ValueType<string[]> = {
  placeholder: 'list',
  expected: 'names separated by commas',
  parse: (written) => written.split(/[\s,]+/).filter(Boolean),
};

export const path: ValueType<string> = {
  placeholder: 'path',
  expected: 'a path',
  parse: absolutePath,
};

export const hostName: ValueType<string> = {
  placeholder: 'address',
  expected: 'a host name or an IP address, with no scheme or port',
  parse: (written) => /^\[?([\w.-]+|[\da-f]*:[\da-f]*:[\da-f:.]*)\]?$/i.exec(written)?.[1],
};

export const token: ValueType<string> = {
  placeholder: 'token',
  expected: 'ASCII text without spaces, so that it fits in an HTTP header',
  sensitive: true,
  parse: (written) => (/^[!-~]+$/.test(written) ? written : undefined),
};

export const boolean: ValueType<boolean> = {
  placeholder: 'true|false',
  expected: 'true or false',
  parse(written) {
    if (/^(true|yes|on|1)$/i.test(written)) return true;
    return /^(false|no|off|0)$/i.test(written) ? false : undefined;
  },
};

function wholeNumber(min: number, max: number): ValueType<number> {
  return {
    placeholder: 'number',
    expected: `a whole number from ${min} to ${max}`,
    parse(written) {
      const value = Number(written);
      return /^\d+$/.test(written) && value >= min && value <= max ? value : undefined;
    },
  };
}

export const port = wholeNumber(0, 65_535);
export const count = wholeNumber(1, 2 ** 31 - 1);

export const duration: ValueType<number> = {
  placeholder: 'duration',
  expected: 'a duration above zero, such as 30s, 1h30m or 90d',
  parse: (written) => parseDuration(written) || undefined,
};

export const size: ValueType<number> = {
  placeholder: 'size',
  expected: 'a size above zero, such as 512KiB or 16MiB',
  parse(written) {
    const [, amount, unit = ''] = /^(\d+(?:\.\d+)?) ?(?:([kmg])i?)?b?$/i.exec(written) ?? [];
    // As in Spring and the JVM, MB and M mean MiB.
    const power = ['', 'k', 'm', 'g'].indexOf(unit.toLowerCase());
    const bytes = Math.floor(Number(amount) * 1024 ** power);
    return Number.isSafeInteger(bytes) && bytes > 0 ? bytes : undefined;
  },
};

export function url(...schemes: string[]): ValueType<string> {
  const starts = schemes.map((scheme) => `${scheme}://`);
  return {
    placeholder: 'url',
    expected: `a URL that starts with ${starts.join(' or ')}, with any password percent-encoded`,
    sensitive: true,
    parse(written) {
      // Kafka's list of hosts is no URL, but each host in it makes one.
      const single = written.replace(/^(kafkas?:\/\/(?:.*@)?[^,/?]+),[^/?]*/, '$1');
      const valid = starts.some((start) => written.startsWith(start)) && URL.canParse(single);
      return valid ? written : undefined;
    },
  };
}

export function oneOf<Word extends string>(...words: Word[]): ValueType<Word> {
  return {
    placeholder: words.join('|'),
    expected: words.join(' or '),
    parse: (written) => words.find((word) => word === written.toLowerCase()),
  };
}
