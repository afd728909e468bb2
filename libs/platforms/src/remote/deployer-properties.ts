import { MillraceError } from '@millrace/contracts';
import { relaxed, type ValueType, valueTypes } from '@millrace/settings';

/** A bare number is mebibytes, as in SCDF. */
export const mebibytes: ValueType<number> = {
  placeholder: 'size',
  expected: 'a size such as 512m or 2g',
  parse(written) {
    const bytes = valueTypes.size.parse(/^\d+$/.test(written) ? `${written}m` : written, '');
    return bytes && Math.ceil(bytes / 2 ** 20);
  },
};

/** Separated by commas alone, since a path may hold a space. */
export const items: ValueType<string[]> = {
  placeholder: 'list',
  expected: 'items separated by commas',
  parse: (written) => written.split(/\s*,\s*/).filter(Boolean),
};

/** Deployer properties in any of Spring's spellings. */
export class DeployerProperties {
  private readonly all: Record<string, string> = {};

  /** A list that is given in parts, such as `services[0]`, is joined with commas. */
  constructor(given: Record<string, string>) {
    for (const [key, value] of Object.entries(given)) {
      const list = /^(.+)\[\d+\]$/.exec(key)?.[1];
      if (!list) this.all[key] = value;
      else if (!(list in given)) this.all[list] = [this.all[list] ?? [], value].flat().join();
    }
  }

  /** The value of the first of these keys that is set. */
  read<T>(type: ValueType<T>, ...keys: string[]): T | undefined {
    const entries = Object.entries(this.all);
    const [found] = keys.flatMap((key) =>
      entries.filter(([name]) => relaxed(name) === relaxed(key)),
    );
    if (!found) return undefined;
    const [key, written] = found;
    const value = type.parse(written.trim(), '/');
    if (value !== undefined) return value;
    throw new MillraceError('INVALID_DEPLOYER_PROPERTY', {
      kind: 'invalid',
      message: `The deployer property ${key} has the value "${written}", which is not valid.`,
      remedy: `Give ${type.expected}.`,
    });
  }

  /** What follows a prefix, spelt as it was written. */
  under(prefix: string): Record<string, string> {
    return Object.fromEntries(
      Object.entries(this.all)
        .filter(([key]) => key.startsWith(`${prefix}.`))
        .map(([key, value]) => [key.slice(prefix.length + 1), value]),
    );
  }
}
