import { MASK } from '@millrace/contracts';

/** One item a line, each exactly as typed. Blank lines are left out. */
export function parseLines(text = ''): string[] {
  return text.split(/\r?\n/).filter((line) => line.trim() !== '');
}

/** One `key=value` a line. */
export function parsePairs(text = ''): Record<string, string> {
  const pairs = parseLines(text).map((line) => {
    const equals = line.indexOf('=');
    const key = line.slice(0, Math.max(equals, 0)).trim();
    if (!key) throw new Error(`The line "${line}" is not of the form key=value.`);
    return [key, line.slice(equals + 1).trim()];
  });
  return Object.fromEntries(pairs) as Record<string, string>;
}

export function printPairs(pairs: Record<string, string> = {}): string {
  return Object.entries(pairs)
    .map(([key, value]) => `${key}=${value}`)
    .join('\n');
}

/** A form sends its line ends as CRLF. */
function isAsShown(text: string, shown: string): boolean {
  return text.replaceAll('\r\n', '\n') === shown;
}

/**
 * Reads a form's arguments and properties. What was not edited is given back as it was, since
 * lines cannot hold an empty argument or a value with a line break.
 */
export function launchInputs(
  typed: { args?: string; properties?: string },
  { args = [], properties = {} }: { args?: string[]; properties?: Record<string, string> } = {},
): { args: string[]; properties: Record<string, string> } {
  return {
    args: isAsShown(typed.args ?? '', args.join('\n')) ? args : parseLines(typed.args),
    properties: isAsShown(typed.properties ?? '', printPairs(properties))
      ? properties
      : parsePairs(typed.properties),
  };
}

/**
 * The text if it was edited, else undefined. The server masks secrets in what it shows, so saving
 * a mask would destroy the value behind it.
 */
export function edited(text = '', shown = ''): string | undefined {
  if (isAsShown(text, shown)) return undefined;
  if (!text.includes(MASK)) return text;
  throw new Error(
    `${MASK} stands for a hidden value. Type the value again, or use \${secret:NAME}.`,
  );
}
