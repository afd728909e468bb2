// SCDF's clients send properties and arguments as one string each, and escape nothing.
import { MillraceError } from './errors.js';

export const PLATFORM_NAME_PROPERTY = 'spring.cloud.dataflow.task.platformName';

const NEXT_PAIR =
  /,(?=\s*(?:--)?(?:app|deployer|version|scheduler|spring\.cloud\.dataflow\.task)\.[^,=]*=)/;

/** A comma ends a value only where another property's key follows it. */
export function parseProperties(text: string): Record<string, string> {
  const pairs = text.split(NEXT_PAIR).map(withoutTrailingCommas).filter(Boolean);
  return Object.fromEntries(
    pairs.map((pair) => {
      const equals = pair.indexOf('=');
      if (equals < 0) {
        throw new MillraceError('INVALID_PROPERTIES', {
          kind: 'invalid',
          message: `The property "${pair.trim()}" has no value.`,
          remedy: 'Write properties as app.<app>.<key>=<value>, separated by commas.',
        });
      }
      return [pair.slice(0, equals).trim().replace(/^--/, ''), pair.slice(equals + 1).trim()];
    }),
  );
}

function withoutTrailingCommas(pair: string): string {
  let end = pair.length;
  while (end > 0 && /[\s,]/.test(pair.charAt(end - 1))) end--;
  return pair.slice(0, end);
}

/**
 * Splits at spaces, except within double quotes and within the value of a `key=value` argument,
 * which runs up to the next `key=` or `-option`. No character is dropped or changed.
 */
export function parseArguments(text: string): string[] {
  const spans: { start: number; end: number; hasValue: boolean }[] = [];
  const lastClosingQuote = `${text} `.lastIndexOf('" ');
  let quoted = false;
  for (const { 0: word, index } of text.matchAll(/[^ ]+/g)) {
    const end = index + word.length;
    const last = spans.at(-1);
    if (last && (quoted || (last.hasValue && !/=|^--?[A-Za-z]/.test(word)))) {
      last.end = end;
      quoted &&= !word.endsWith('"');
    } else {
      spans.push({ start: index, end, hasValue: word.includes('=') });
      quoted = opensQuote(word) && lastClosingQuote > end;
    }
  }
  return spans.map(({ start, end }) => text.slice(start, end));
}

function opensQuote(word: string): boolean {
  const value = word.startsWith('"') ? word : word.slice(word.indexOf('=') + 1);
  return value.startsWith('"') && !value.includes('"', 1);
}

/** Millrace's own variables, and those that choose or load code. */
export function isReservedVariable(name: string): boolean {
  return /^(MILLRACE_|LD_|DYLD_|NODE_(OPTIONS|PATH)$|_?(JDK_)?JAVA_|(PATH|CLASSPATH|BASH_ENV|ENV)$)/.test(
    name,
  );
}

/** `db.password` becomes `DB_PASSWORD`. */
export function variableName(key: string): string {
  return key.replace(/[^A-Za-z0-9]/g, '_').toUpperCase();
}
