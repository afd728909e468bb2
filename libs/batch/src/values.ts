/** How a value that is not null is written into a field of text. */
export function valueAsText(value: unknown): string {
  if (typeof value === 'string') return value;
  if (typeof value !== 'object') return `${value as number | boolean | bigint}`;
  if (value instanceof Date) return value.toISOString();
  if (value instanceof Uint8Array) return `\\x${Buffer.from(value).toString('hex')}`;
  return JSON.stringify(value);
}
