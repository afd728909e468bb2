import { type DslError, parseError, quoted } from './dsl-error.js';
import { isQuote, type Scanned, scanString, scanValue } from './values.js';

export interface Token {
  /** `identifier`, `string`, `value` (what touches an `=`), or the symbol itself. */
  kind: string;
  value: string;
  start: number;
  end: number;
}

/** What differs between the task DSL and the stream DSL. */
export interface Dialect {
  /** Both patterns are sticky. */
  blanks: RegExp;
  identifier: RegExp;
  /** Longer symbols come before those that they start with. */
  symbols: readonly string[];
  /** The error code and explanation for characters that are only half a symbol. */
  halfSymbols: ReadonlyMap<string, readonly [number, string]>;
  unexpectedCharacterCode: number;
}

const commonMistakes = new Map<string, readonly [number, string]>([
  ['-', [108, 'A single "-" means nothing here; an argument is written --name=value.']],
  ['\\', [114, 'A backslash is allowed only inside a value or a quoted string.']],
]);

export function tokenise(text: string, dialect: Dialect): Token[] {
  const tokens: Token[] = [];
  let position = matchEnd(dialect.blanks, text, 0);
  while (position < text.length) {
    const previous = tokens.at(-1);
    const touchesEquals = previous?.kind === '=' && previous.end === position;
    const token = touchesEquals ? readValue(text, position) : readToken(text, position, dialect);
    tokens.push(token);
    position = matchEnd(dialect.blanks, text, token.end);
  }
  return tokens;
}

/** Where a sticky pattern's match ends; `start` if there is none. */
function matchEnd(pattern: RegExp, text: string, start: number): number {
  pattern.lastIndex = start;
  return pattern.test(text) ? pattern.lastIndex : start;
}

function readValue(text: string, start: number): Token {
  const token = closedToken('value', text, start, scanValue(text, start));
  if (token.end > start) return token;
  const explanation = `A value that starts with ${quoted(text.charAt(start))} must be quoted.`;
  throw parseError(text, 105, start, explanation);
}

function readToken(text: string, start: number, dialect: Dialect): Token {
  const end = matchEnd(dialect.identifier, text, start);
  if (end > start) return { kind: 'identifier', value: text.slice(start, end), start, end };
  if (isQuote(text.charAt(start))) {
    return closedToken('string', text, start, scanString(text, start));
  }
  const symbol = dialect.symbols.find((candidate) => text.startsWith(candidate, start));
  if (!symbol) throw unexpectedCharacter(text, start, dialect);
  return { kind: symbol, value: symbol, start, end: start + symbol.length };
}

function closedToken(kind: string, text: string, start: number, read: Scanned | undefined): Token {
  if (read) return { kind, value: read.value, start, end: read.end };
  const mark = text.charAt(start);
  throw parseError(text, mark === '"' ? 106 : 107, start, `This ${mark} is never closed.`);
}

function unexpectedCharacter(text: string, position: number, dialect: Dialect): DslError {
  const codePoint = text.codePointAt(position) ?? 0;
  const character = String.fromCodePoint(codePoint);
  const unicodeName = `U+${codePoint.toString(16).toUpperCase().padStart(4, '0')}`;
  const [code, explanation] = dialect.halfSymbols.get(character) ??
    commonMistakes.get(character) ?? [
      dialect.unexpectedCharacterCode,
      `The character ${quoted(character)} (${unicodeName}) is allowed only inside a value or a quoted string.`,
    ];
  return parseError(text, code, position, explanation);
}
