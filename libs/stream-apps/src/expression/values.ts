// The values that expressions work on: what JSON has, whole numbers of any size, and bytes.
import { randomUUID } from 'node:crypto';
import { MillraceError } from '@millrace/contracts';

/** Marks, for the moment that it is text, a whole number that a JavaScript number would round. */
const BIG = `${randomUUID()}:`;
const STRING_OR_NUMBER = /"(?:[^"\\]+|\\.)*"|-?\d[\d.eE+-]*/g;
const MARKED = new RegExp(`"${BIG}(-?\\d+)"`, 'g');

export function failure(message: string): MillraceError {
  return new MillraceError('EXPRESSION_FAILED', { kind: 'unprocessable', message });
}

export function wholeNumber(digits: string): number | bigint {
  return Number.isSafeInteger(Number(digits)) ? Number(digits) : BigInt(digits);
}

let lastParsed: { text: string; value: unknown } | undefined;

/** An expression often reads one payload several times, so the last result is kept. */
export function parseJson(text: string): unknown {
  if (lastParsed?.text === text) return lastParsed.value;
  const json = text.replace(/^\uFEFF/, '');
  let value: unknown;
  try {
    value = JSON.parse(json);
  } catch {
    throw failure(`${describe(text)} is not JSON.`);
  }
  if (/\d{16}/.test(json)) {
    const marked = json.replace(STRING_OR_NUMBER, (token) =>
      /^-?\d{16,400}$/.test(token) ? `"${BIG}${token}"` : token,
    );
    value = JSON.parse(marked, (_, each: unknown) =>
      typeof each === 'string' && each.startsWith(BIG) ? wholeNumber(each.slice(BIG.length)) : each,
    );
  }
  lastParsed = { text, value };
  return value;
}

export function toText(value: unknown): string {
  if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) return String(value);
  const mark = (_: string, each: unknown): unknown =>
    typeof each === 'bigint' ? BIG + each : each;
  return JSON.stringify(value, mark).replace(MARKED, '$1');
}

/** Text is read as JSON; anything else is a structure already. */
export function toStructure(value: unknown): unknown {
  return typeof value === 'string' || Buffer.isBuffer(value) ? parseJson(String(value)) : value;
}

/** Payloads and headers travel as text, so text that spells a number counts as one. */
export function toNumber(value: unknown): number | bigint {
  if (isNumber(value)) return value;
  const text = typeof value === 'string' ? value.trim() : '';
  if (/^[-+]?\d{1,400}$/.test(text)) return wholeNumber(text);
  if (/^[-+]?(\d+(\.\d*)?|\.\d+)(e[-+]?\d+)?$/i.test(text)) return Number(text);
  throw failure(`${describe(value)} is not a number.`);
}

export function isNumber(value: unknown): value is number | bigint {
  return typeof value === 'number' || typeof value === 'bigint';
}

export function toBoolean(value: unknown): boolean {
  if (typeof value === 'boolean') return value;
  if (typeof value === 'string' && /^(true|false)$/i.test(value)) return value.length === 4;
  throw failure(`${describe(value)} is neither true nor false.`);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value);
}

/** Only an object's own fields exist, so no expression reaches JavaScript's prototypes. */
export function fieldOf(target: unknown, name: string): unknown {
  if (Array.isArray(target) && name === 'length') return target.length;
  const structure = toStructure(target);
  if (!isRecord(structure)) throw failure(`${describe(target)} has no field "${name}".`);
  return Object.hasOwn(structure, name) ? structure[name] : null;
}

export function describe(value: unknown): string {
  const text = toText(value);
  const short = text.length > 60 ? `${text.slice(0, 60)}...` : text;
  return typeof value === 'string' ? JSON.stringify(short) : short;
}
