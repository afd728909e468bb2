import { JavaObject, type JavaValue } from './java-stream.js';
import { Budget } from './limits.js';

const BOXED = /^java\.lang\.(Boolean|Byte|Character|Short|Integer|Long|Float|Double)$/;
const LISTS =
  /^java\.util\.(ArrayList|LinkedList|ArrayDeque|HashSet|concurrent\.CopyOnWriteArrayList)$/;
const MAPS = /^java\.util\.(HashMap|TreeMap|Hashtable|concurrent\.ConcurrentHashMap)$/;
/** Views, and the field of each that holds what it shows. */
const WRAPPERS = new Map([
  ['java.util.Arrays$ArrayList', 'a'],
  ['java.util.Collections$UnmodifiableCollection', 'c'],
  ['java.util.Collections$UnmodifiableMap', 'm'],
  ['java.util.Collections$SynchronizedCollection', 'c'],
  ['java.util.Collections$SynchronizedMap', 'm'],
]);
/** The `tag` with which `Map.of` is written; lists and sets have others. */
const IMMUTABLE_MAP = 3;
const LONGEST_NUMBER_BYTES = 512;

/** A Java value as JSON data: well-known classes in their natural form, others by their fields. */
export function toData(root: JavaValue): unknown {
  const budget = new Budget();
  const ancestors = new Set<JavaValue>();

  function convert(value: JavaValue | undefined): unknown {
    return budget.nested(() => {
      if (typeof value === 'string') return budget.text(value);
      if (typeof value === 'bigint') return exactNumber(value);
      if (Buffer.isBuffer(value)) return budget.text(value.toString('base64'));
      if (typeof value !== 'object' || value === null) return value ?? null;
      if (ancestors.has(value)) return '(circular)';
      ancestors.add(value);
      const data = Array.isArray(value) ? value.map(convert) : convertObject(value);
      ancestors.delete(value);
      return data;
    });
  }

  function convertObject(object: JavaObject): unknown {
    const { classes, fields, objects } = object;
    const is = (pattern: RegExp): boolean => classes.some((name) => pattern.test(name));
    const wrapped = classes.map((name) => WRAPPERS.get(name)).find(Boolean);
    if (wrapped) return convert(fields.get(wrapped));
    if (is(BOXED)) return convert(fields.get('value'));
    const isImmutable = classes[0] === 'java.util.CollSer';
    if (is(MAPS) || (isImmutable && fields.get('tag') === IMMUTABLE_MAP)) return entries(objects);
    if (is(LISTS) || isImmutable) return objects.map(convert);
    // A TreeSet's first object is its comparator.
    if (classes.includes('java.util.TreeSet')) return objects.slice(1).map(convert);
    const text = asText(object);
    if (text !== undefined) return budget.text(text);
    return entries([['@class', classes[0] ?? null], ...fields].flat());
  }

  function entries(keysAndValues: JavaValue[]): Record<string, unknown> {
    const pairs: [string, unknown][] = [];
    for (let index = 0; index < keysAndValues.length; index += 2) {
      const [key, value] = keysAndValues.slice(index, index + 2).map(convert);
      // A ConcurrentHashMap ends with two nulls.
      if (key === null && value === null) continue;
      pairs.push([typeof key === 'string' ? key : budget.text(JSON.stringify(key)), value]);
    }
    return Object.fromEntries(pairs);
  }

  return convert(root);
}

/** A number that JSON would round becomes text. */
export function exactNumber(value: bigint): number | string {
  return Number.isSafeInteger(Number(value)) ? Number(value) : String(value);
}

function asText({ classes, fields, blocks }: JavaObject): string | undefined {
  const bytes = blocks[0] ?? Buffer.alloc(0);
  if (classes.includes('java.util.Date') && bytes.length === 8) {
    const nanos = fields.get('nanos');
    return instant(Number(bytes.readBigInt64BE()) + (typeof nanos === 'number' ? nanos / 1e6 : 0));
  }
  if (classes[0] === 'java.time.Ser') return javaTime(bytes);
  if (classes[0] === 'java.math.BigInteger') return bigInteger(fields)?.toString();
  if (classes[0] === 'java.math.BigDecimal') return bigDecimal(fields);
  return undefined;
}

export function instant(epochMs: number): string | undefined {
  return (new Date(epochMs).toJSON() as string | null) ?? undefined;
}

/** The first byte names the class: 2 Instant, 3 LocalDate, 4 LocalTime, 5 LocalDateTime. */
function javaTime(bytes: Buffer): string | undefined {
  const [type] = bytes;
  if (type === 2 && bytes.length === 13)
    return instant(Number(bytes.readBigInt64BE(1)) * 1000 + bytes.readInt32BE(9) / 1e6);
  if (type === 4) return localTime(bytes.subarray(1));
  if ((type !== 3 && type !== 5) || bytes.length < 7) return undefined;
  const date = [bytes.readInt32BE(1), ...bytes.subarray(5, 7)].map(twoDigits).join('-');
  return type === 3 ? date : `${date}T${localTime(bytes.subarray(7))}`;
}

/** Trailing zero parts are left out, and the last part that is written has its bits inverted. */
function localTime(bytes: Buffer): string {
  const [hour = 0, minute = 0, second = 0] = bytes.map((part) => (part > 127 ? ~part : part));
  const nanos = bytes.length === 7 ? `.${String(bytes.readUInt32BE(3)).padStart(9, '0')}` : '';
  return [hour, minute, second].map(twoDigits).join(':') + nanos.replace(/(000)+$/, '');
}

function twoDigits(value: number): string {
  return String(value).padStart(2, '0');
}

function bigInteger(fields: JavaObject['fields']): bigint | undefined {
  const magnitude = fields.get('magnitude');
  if (!Buffer.isBuffer(magnitude) || magnitude.length > LONGEST_NUMBER_BYTES) return undefined;
  return BigInt(`0x0${magnitude.toString('hex')}`) * (fields.get('signum') === -1 ? -1n : 1n);
}

function bigDecimal(fields: JavaObject['fields']): string | undefined {
  const [digits, scale] = [fields.get('intVal'), fields.get('scale')];
  const unscaled = digits instanceof JavaObject ? bigInteger(digits.fields) : undefined;
  if (unscaled === undefined || typeof scale !== 'number') return undefined;
  if (scale === 0) return String(unscaled);
  if (scale < 0 || scale > LONGEST_NUMBER_BYTES) return `${unscaled}E${-scale}`;
  const padded = String(unscaled < 0n ? -unscaled : unscaled).padStart(scale + 1, '0');
  return `${unscaled < 0n ? '-' : ''}${padded.slice(0, -scale)}.${padded.slice(-scale)}`;
}
