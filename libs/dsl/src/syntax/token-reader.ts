import { type DslError, parseError, quoted } from './dsl-error.js';
import { type Dialect, type Token, tokenise } from './tokeniser.js';

/** A cursor over a text's tokens. The whole text is tokenised first, so token errors win. */
export class TokenReader {
  private readonly tokens: Token[];
  private index = 0;

  constructor(
    readonly text: string,
    dialect: Dialect,
  ) {
    this.tokens = tokenise(text, dialect);
  }

  peek(ahead = 0): Token | undefined {
    return this.tokens[this.index + ahead];
  }

  sees(kind: string, ahead = 0): boolean {
    return this.peek(ahead)?.kind === kind;
  }

  /** The blanks between the last token taken and the next one. */
  gap(): string {
    const [previous, next] = [this.peek(-1), this.peek()];
    return previous && next ? this.text.slice(previous.end, next.start) : '';
  }

  /** Takes the next token if it is of this kind. */
  accept(kind: string): Token | undefined {
    return this.sees(kind) ? this.tokens[this.index++] : undefined;
  }

  /** Takes the next token, whatever it is. `wanted` words the error if there is none. */
  take(wanted: string): Token {
    const token = this.tokens[this.index++];
    if (token) return token;
    throw this.error(112, this.text.length, `The definition ends where ${wanted} should follow.`);
  }

  expect(kind: string, wanted: string, code = 111): Token {
    const token = this.take(wanted);
    if (token.kind === kind) return token;
    throw this.error(code, token.start, `Expected ${wanted} but found ${this.show(token)}.`);
  }

  /** A token as it was written, for a message. */
  show(token: Token): string {
    return quoted(this.text.slice(token.start, token.end));
  }

  error(code: number, position: number, explanation: string, remedy?: string): DslError {
    return parseError(this.text, code, position, explanation, remedy);
  }
}
