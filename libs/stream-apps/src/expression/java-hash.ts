import { describe, failure } from './values.js';

/** `hashCode` of the Java value that Jackson would read: String, Integer, Long, Double or Boolean. */
export function javaHashCode(value: unknown): number {
  if (typeof value === 'string') {
    let hash = 0;
    for (let at = 0; at < value.length; at++)
      hash = (Math.imul(hash, 31) + value.charCodeAt(at)) | 0;
    return hash;
  }
  if (typeof value === 'boolean') return value ? 1231 : 1237;
  if (typeof value === 'number' && (value | 0) === value) return value;
  const bits = new DataView(new ArrayBuffer(8));
  if (typeof value === 'bigint' || Number.isInteger(value))
    bits.setBigInt64(0, BigInt(value as number));
  else if (typeof value === 'number') bits.setFloat64(0, value);
  else throw failure(`${describe(value)} cannot be a key. A key is text, a number, true or false.`);
  return bits.getInt32(0) ^ bits.getInt32(4);
}

/** Spring Cloud Stream's default choice. */
export function partitionOf(key: unknown, count: number): number {
  const hash = javaHashCode(key);
  return hash === -(2 ** 31) ? 0 : Math.abs(hash) % count;
}
