import { mapValues, MASK, maskValue, MillraceError } from '@millrace/contracts';
import { fillPlaceholders, secretNames } from '@millrace/launch';

/** Masks as replies do, except where a `${secret:NAME}` already stands for what is secret. */
function hideValue(key: string, value: string): string {
  if (secretNames(value).length === 0) return maskValue(key, value);
  const written = fillPlaceholders(value, {}, () => '');
  const isSafe = maskValue(/url$/i.test(key) ? '' : key, written) === written;
  return isSafe ? value : maskValue(key, value);
}

export function hideProperties(properties: Record<string, string>): Record<string, string> {
  return mapValues(properties, (value, key) => hideValue(key, value));
}

/** A definition's text as it was written, unless printing it hides something. */
export function hideDsl(
  dsl: string,
  print: (mapValue: (key: string, value: string) => string) => string,
): string {
  const hidden = print(hideValue);
  return hidden === print((_, value) => value) ? dsl : hidden;
}

/** A mistake in one field of an item. */
export class FieldError extends MillraceError {
  constructor(
    readonly path: (string | number)[],
    message: string,
    remedy: string,
  ) {
    super('INVALID_MANIFEST', { kind: 'invalid', message, remedy });
  }
}

/** Puts the stored value back wherever `given` has it as it was exported. No mask gets through. */
export function reveal<T>(given: T, hidden: unknown, stored: unknown, path: string[] = []): T {
  if (typeof given === 'object' && given !== null) {
    const part = (value: unknown, key: string | number): unknown =>
      reveal(value, Object(hidden)[key], Object(stored)[key], [...path, String(key)]);
    return (
      Array.isArray(given) ? given.map(part) : mapValues(given as Record<string, unknown>, part)
    ) as T;
  }
  if (typeof given !== 'string' || !given.includes(MASK)) return given;
  if (given === hidden) return stored as T;
  throw new FieldError(
    path,
    `${MASK} stands for a value that this server does not have here.`,
    'Write ${secret:NAME}, ${values.NAME} or the value itself.',
  );
}
