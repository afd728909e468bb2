import { isRecord } from '@millrace/contracts';
// The Java methods that expressions may call.
import { javaHashCode } from './java-hash.js';
import { compare, equal } from './operators.js';
import { describe, failure, fieldOf, toNumber, toStructure, toText } from './values.js';

export interface Method {
  /** The least and the most arguments. */
  takes: [number, number];
  /** Its first argument is a regular expression, which is compiled at deployment. */
  pattern?: 'whole' | 'first' | 'all';
  decimal?: boolean;
  call(target: unknown, args: unknown[]): unknown;
}

function text(value: unknown): string {
  if (typeof value === 'string') return value;
  throw failure(`${describe(value)} is not text.`);
}

function onText(
  takes: Method['takes'],
  call: (target: string, args: unknown[]) => unknown,
): Method {
  return { takes, call: (target, args) => call(text(target), args) };
}

function withPattern(
  pattern: Method['pattern'],
  count: number,
  call: (target: string, pattern: RegExp, argument: unknown) => unknown,
): Method {
  const method = onText([count, count], (target, [first, second]) =>
    call(target, first as RegExp, second),
  );
  return { ...method, pattern };
}

function position(value: unknown, most: number): number {
  const index = toNumber(value);
  if (Number.isInteger(index) && index >= 0 && index <= most) return Number(index);
  throw failure(`The index ${index} is outside 0 to ${most}.`);
}

export function elementOf(target: unknown, key: unknown): unknown {
  const isCharacter =
    typeof target === 'string' && typeof key === 'number' && !/^\s*\[/.test(target);
  const structure = isCharacter ? target : toStructure(target);
  if (!isCharacter && !Array.isArray(structure)) return fieldOf(structure, toText(key));
  const list = structure as ArrayLike<unknown>;
  return list[position(key, list.length - 1)];
}

function sizeOf(target: unknown): number {
  const structure = toStructure(target);
  if (Array.isArray(structure)) return structure.length;
  if (isRecord(structure)) return Object.keys(structure).length;
  throw failure(`${describe(target)} has no size.`);
}

/** Java drops empty strings from the end, and JavaScript would add what groups captured. */
function split(target: string, pattern: RegExp): string[] {
  const parts: string[] = [];
  let start = 0;
  for (const { 0: separator, index } of target.matchAll(pattern)) {
    if (index + separator.length > 0) parts.push(target.slice(start, index));
    start = index + separator.length;
  }
  parts.push(target.slice(start));
  while (target !== '' && parts.at(-1) === '') parts.pop();
  return parts;
}

function replace(target: string, pattern: RegExp, replacement: unknown): string {
  const inJavaScript = text(replacement).replace(/\\(.)|\$0/gs, (_, escaped?: string) =>
    escaped === undefined ? '$&' : escaped.replace('$', '$$$$'),
  );
  return target.replace(pattern, inJavaScript);
}

const noArguments: Method['takes'] = [0, 0];
const trim = onText(noArguments, (target) => target.trim());

export const METHODS = new Map<string, Method>(
  Object.entries({
    toUpperCase: onText(noArguments, (target) => target.toUpperCase()),
    toLowerCase: onText(noArguments, (target) => target.toLowerCase()),
    trim,
    strip: trim,
    length: onText(noArguments, (target) => target.length),
    isBlank: onText(noArguments, (target) => target.trim() === ''),
    startsWith: onText([1, 1], (target, [start]) => target.startsWith(text(start))),
    endsWith: onText([1, 1], (target, [end]) => target.endsWith(text(end))),
    concat: onText([1, 1], (target, [more]) => target + text(more)),
    charAt: onText([1, 1], (target, [at]) => target.charAt(position(at, target.length - 1))),
    indexOf: onText([1, 2], (target, [part, from = 0]) =>
      target.indexOf(text(part), Number(toNumber(from))),
    ),
    lastIndexOf: onText([1, 1], (target, [part]) => target.lastIndexOf(text(part))),
    substring: onText([1, 2], (target, [from, to = target.length]) => {
      const end = position(to, target.length);
      return target.slice(position(from, end), end);
    }),
    replace: onText([2, 2], (target, [old, other]) =>
      target.replaceAll(text(old), () => text(other)),
    ),
    equalsIgnoreCase: onText(
      [1, 1],
      (target, [other]) => other !== null && target.toLowerCase() === text(other).toLowerCase(),
    ),
    matches: withPattern('whole', 1, (target, pattern) => pattern.test(target)),
    split: withPattern('all', 1, split),
    replaceAll: withPattern('all', 2, replace),
    replaceFirst: withPattern('first', 2, replace),
    contains: {
      takes: [1, 1],
      call: (target, [part]) =>
        Array.isArray(target)
          ? target.some((each) => equal(each, part))
          : text(target).includes(text(part)),
    },
    isEmpty: {
      takes: noArguments,
      call: (target) => (typeof target === 'string' ? target === '' : sizeOf(target) === 0),
    },
    size: { takes: noArguments, call: sizeOf },
    get: { takes: [1, 1], call: (target, [key]) => elementOf(target, key) },
    containsKey: {
      takes: [1, 1],
      call: (target, [key]) => Object.hasOwn(Object(toStructure(target)) as object, toText(key)),
    },
    equals: { takes: [1, 1], call: (target, [other]) => equal(target, other) },
    toString: { takes: noArguments, call: toText },
    hashCode: { takes: noArguments, call: javaHashCode },
  } satisfies Record<string, Method>),
);

function conversion(convert: (value: unknown) => unknown, decimal = false): Method {
  return { takes: [1, 1], decimal, call: (_, [value]) => convert(value) };
}

const whole = conversion((value) => {
  const number = toNumber(value);
  if (Number.isInteger(Number(number))) return number;
  throw failure(`${describe(value)} is not a whole number.`);
});
const decimal = conversion((value) => Number(toNumber(value)), true);
const pick = (sign: number): Method => ({
  takes: [2, 2],
  call: (_, args) => args.map(toNumber).sort((a, b) => sign * compare(a, b))[0],
});

/** Those that follow `T(Type).` */
export const STATIC_METHODS = new Map<string, Method>(
  Object.entries({
    'Integer.parseInt': whole,
    'Integer.valueOf': whole,
    'Long.parseLong': whole,
    'Long.valueOf': whole,
    'Double.parseDouble': decimal,
    'Double.valueOf': decimal,
    'Boolean.parseBoolean': conversion((value) => /^true$/i.test(toText(value))),
    'String.valueOf': conversion(toText),
    'Math.abs': conversion((value) => (toNumber(value) < 0 ? -toNumber(value) : toNumber(value))),
    'Math.round': conversion((value) => Math.round(Number(toNumber(value)))),
    'Math.min': pick(1),
    'Math.max': pick(-1),
  }),
);
