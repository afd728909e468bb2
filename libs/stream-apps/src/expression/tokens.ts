import { MillraceError } from '@millrace/contracts';

export interface Token {
  kind: 'string' | 'number' | 'name' | 'symbol';
  /** A string without its quotes; an operator that is a word, as its symbol. */
  text: string;
  start: number;
}

const TOKEN =
  /\s*(?:('(?:[^']|'')*'|"(?:[^"]|"")*")|(\d+(?:\.\d+)?(?:e[-+]?\d+)?[ldf]?)|(#?[\p{L}_][\p{L}\d_]*)|(\?[.:]|[=!<>]=|&&|\|\||\S))/giuy;

const WORDS = new Map(
  Object.entries({
    and: '&&',
    or: '||',
    not: '!',
    eq: '==',
    ne: '!=',
    lt: '<',
    le: '<=',
    gt: '>',
    ge: '>=',
    div: '/',
    mod: '%',
    matches: 'matches',
  }),
);

/** A cursor over an expression's tokens. */
export class Tokens {
  private readonly tokens: Token[] = [];
  private index = 0;

  constructor(private readonly source: string) {
    for (const { 0: all, 1: string, 2: number, 3: name, index } of source.matchAll(TOKEN)) {
      const text = all.trimStart();
      const start = index + all.length - text.length;
      const followsDot =
        /^\??\.$/.test(this.tokens.at(-1)?.text ?? '') && this.tokens.at(-1)?.kind === 'symbol';
      const word = name && !followsDot ? WORDS.get(name.toLowerCase()) : undefined;
      const kind = string ? 'string' : number ? 'number' : name && !word ? 'name' : 'symbol';
      const quote = text.charAt(0);
      const content = string ? text.slice(1, -1).replaceAll(quote + quote, quote) : (word ?? text);
      this.tokens.push({ kind, text: content, start });
    }
  }

  peek(ahead = 0): Token | undefined {
    return this.tokens[this.index + ahead];
  }

  sees(symbol: string, ahead = 0): boolean {
    const token = this.peek(ahead);
    return token?.kind === 'symbol' && token.text === symbol;
  }

  /** Takes the next token if it is one of these symbols. */
  accept(...symbols: string[]): string | undefined {
    const found = symbols.find((symbol) => this.sees(symbol));
    if (found) this.index++;
    return found;
  }

  expect(symbol: string): void {
    if (!this.accept(symbol)) throw this.unexpected(`"${symbol}"`);
  }

  take(wanted: string, ...kinds: Token['kind'][]): Token {
    const token = this.peek();
    if (!token || !kinds.includes(token.kind)) throw this.unexpected(wanted);
    this.index++;
    return token;
  }

  unexpected(wanted: string): MillraceError {
    const token = this.peek();
    return this.refuse(
      `Expected ${wanted} but found ${token ? `"${token.text}"` : 'the end'}`,
      token,
    );
  }

  refuse(reason: string, at?: Token): MillraceError {
    return new MillraceError('INVALID_EXPRESSION', {
      kind: 'invalid',
      message: `${reason}, at position ${at?.start ?? this.source.length} of the expression ${this.source.slice(0, 200)}`,
      remedy:
        'See what expressions can do in docs/stream-expressions.md, or use the script processor.',
    });
  }
}

/** Splits a list at the commas that are outside quotes and brackets. */
export function splitList(text: string): string[] {
  const items: string[] = [];
  let [start, depth] = [0, 0];
  for (const { 0: mark, index } of text.matchAll(/'[^']*'|"[^"]*"|[,()[\]{}]/g)) {
    if ('([{'.includes(mark)) depth++;
    else if (')]}'.includes(mark)) depth--;
    else if (mark === ',' && depth === 0) {
      items.push(text.slice(start, index));
      start = index + 1;
    }
  }
  return [...items, text.slice(start)].map((item) => item.trim()).filter(Boolean);
}
