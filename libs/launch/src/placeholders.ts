const PLACEHOLDER = /\$\{([^${}]+)\}/g;
const SECRET = 'secret:';

/** The names inside each `${…}` of a value. */
export function placeholderNames(value: string): string[] {
  return [...value.matchAll(PLACEHOLDER)].map(([, name = '']) => name);
}

export function secretNames(value: string): string[] {
  return placeholderNames(value)
    .filter((name) => name.startsWith(SECRET))
    .map((name) => name.slice(SECRET.length));
}

/**
 * Fills in placeholders, and secrets too when given a way to look them up. It is one pass, so what
 * is filled in stays text. Any other `${…}` is left for the app, as Spring's own placeholders are.
 */
export function fillPlaceholders(
  value: string,
  placeholders: Record<string, string> = {},
  secret?: (name: string) => string,
): string {
  return value.replace(PLACEHOLDER, (written, name: string) => {
    if (name.startsWith(SECRET)) return secret?.(name.slice(SECRET.length)) ?? written;
    return Object.hasOwn(placeholders, name) ? (placeholders[name] ?? '') : written;
  });
}

/** Any user of the machine can read a command line, and many can read a Pod's spec. */
export function isPrivateProperty(key: string, written = ''): boolean {
  return /(password|secret|token|credentials)$/i.test(key) || secretNames(written).length > 0;
}
