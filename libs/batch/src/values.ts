import { stringifyExactJson } from '@millrace/contracts';

/**
 * Copies of this share one compact shape, which makes them quick to fill and to read. Only parsing
 * gives an object room for all its members inside itself.
 */
export function blankRow(names: string[]): Record<string, unknown> {
  const members = names.map((name) => `${JSON.stringify(name)}:null`);
  return JSON.parse(`{${members.join()}}`) as Record<string, unknown>;
}

/** `instanceof` for every item. The operator is slow on a class whose name the bundler has kept. */
export function instanceTest<T>({
  prototype,
}: {
  prototype: T & object;
}): (value: unknown) => value is T {
  return (value): value is T => Object.prototype.isPrototypeOf.call(prototype, value as object);
}

/** How a value that is not null is written into a field of text. */
export function valueAsText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (typeof value !== 'object') return `${value as number | boolean | bigint}`;
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString('hex')}`;
  return stringifyExactJson(value);
}
