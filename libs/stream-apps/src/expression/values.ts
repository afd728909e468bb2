// The values that expressions work on: what JSON has, whole numbers of any size, and bytes.
import {
  MillraceError,
  parseExactJson,
  stringifyExactJson,
  wholeNumber,
  isRecord,
} from '@millrace/contracts';

export function failure(message: string): MillraceError {
  return new MillraceError('EXPRESSION_FAILED', { kind: 'unprocessable', message });
}

let lastParsed: { text: string; value: unknown } | undefined;

/** An expression often reads one payload several times, so the last result is kept. */
export function parseJson(text: string): unknown {
  if (lastParsed?.text === text) return lastParsed.value;
  let value: unknown;
  try {
    value = parseExactJson(text.replace(/^\uFEFF/, ''));
  } catch {
    throw failure(`${describe(text)} is not JSON.`);
  }
  lastParsed = { text, value };
  return value;
}

export function toText(value: unknown): string {
  if (typeof value !== 'object' || value === null || Buffer.isBuffer(value)) return String(value);
  return stringifyExactJson(value);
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
