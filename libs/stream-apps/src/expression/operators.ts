import { isDeepStrictEqual } from 'node:util';
import { wholeNumber } from '@millrace/contracts';
import { describe, failure, isNumber, toNumber, toText } from './values.js';

/** `decimal` says that an operand was written with a point, which makes division exact. */
type Operator = (left: unknown, right: unknown, decimal: boolean) => unknown;

function arithmetic(
  onDecimals: (a: number, b: number) => number,
  onWholes: (a: bigint, b: bigint) => bigint,
): Operator {
  return (left, right, decimal) => {
    const [a, b] = [toNumber(left), toNumber(right)];
    const result = onDecimals(Number(a), Number(b));
    if (!Number.isFinite(result)) throw failure('A division by zero, or too large a number.');
    if (decimal || !Number.isInteger(Number(a)) || !Number.isInteger(Number(b))) return result;
    return wholeNumber(String(onWholes(BigInt(a), BigInt(b))));
  };
}

const add = arithmetic(
  (a, b) => a + b,
  (a, b) => a + b,
);

export function equal(left: unknown, right: unknown): boolean {
  if (isNumber(left) && typeof right === 'string') return equal(right, left);
  if (typeof left === 'string' && isNumber(right)) return left.trim() === String(right);
  return left === right || isDeepStrictEqual(left, right);
}

/** As in SpEL, null comes before everything. */
export function compare(left: unknown, right: unknown): number {
  if (left === null || right === null) return Number(left !== null) - Number(right !== null);
  const bothText = typeof left === 'string' && typeof right === 'string';
  const [a, b] = bothText ? [left, right] : [toNumber(left), toNumber(right)];
  return a < b ? -1 : a > b ? 1 : 0;
}

export const COMPARISONS: Record<string, Operator> = {
  '==': equal,
  '!=': (left, right) => !equal(left, right),
  '<': (left, right) => compare(left, right) < 0,
  '<=': (left, right) => compare(left, right) <= 0,
  '>': (left, right) => compare(left, right) > 0,
  '>=': (left, right) => compare(left, right) >= 0,
};

export const SUMS = {
  '+': (left, right, decimal) => {
    if (typeof left === 'string' || typeof right === 'string') return toText(left) + toText(right);
    if (isNumber(left) && isNumber(right)) return add(left, right, decimal);
    throw failure(`${describe(left)} and ${describe(right)} cannot be added.`);
  },
  '-': arithmetic(
    (a, b) => a - b,
    (a, b) => a - b,
  ),
} satisfies Record<string, Operator>;

export const PRODUCTS: Record<string, Operator> = {
  '*': arithmetic(
    (a, b) => a * b,
    (a, b) => a * b,
  ),
  '/': arithmetic(
    (a, b) => a / b,
    (a, b) => a / b,
  ),
  '%': arithmetic(
    (a, b) => a % b,
    (a, b) => a % b,
  ),
};

export type { Operator };
