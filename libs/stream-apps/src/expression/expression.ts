import { describeError, wholeNumber } from '@millrace/contracts';
import { compileJsonPath } from './json-path.js';
import { elementOf, type Method, METHODS, STATIC_METHODS } from './methods.js';
import { COMPARISONS, type Operator, PRODUCTS, SUMS } from './operators.js';
import { compilePattern } from './patterns.js';
import { type Token, Tokens } from './tokens.js';
import { failure, fieldOf, toBoolean, toText } from './values.js';

/** Takes an object with a field for each of the expression's roots. */
export type Expression = (scope: object) => unknown;

interface Term {
  evaluate: Expression;
  /** Set for a quoted string. */
  literal?: string;
  /** A number with a point, or the result of arithmetic on one. */
  decimal?: boolean;
}

const LONGEST = 10_000;
const DEEPEST = 100;
const CONSTANTS = new Map<string, unknown>(
  Object.entries({ true: true, false: false, null: null }),
);

/**
 * Compiles the part of SpEL that pipelines use, and refuses the rest. The result is a tree of
 * closures: no text, least of all a message's, is ever run as code.
 */
export function compileExpression(source: string, roots = ['payload', 'headers']): Expression {
  const tokens = new Tokens(source.slice(0, LONGEST));
  if (source.length > LONGEST) throw tokens.refuse(`More than ${LONGEST} characters`);
  // Only here do bytes stay bytes.
  if (source.trim() === 'payload') return (scope) => (scope as { payload: unknown }).payload;
  const { evaluate } = new Compiler(tokens, roots).choice();
  if (tokens.peek()) throw tokens.unexpected('an operator or the end');
  return evaluate;
}

/** One method for each level of precedence, from the loosest. */
class Compiler {
  private depth = 0;

  constructor(
    private readonly tokens: Tokens,
    private readonly roots: string[],
  ) {}

  choice(): Term {
    return this.nested(() => {
      const first = this.logical('||', () => this.logical('&&', () => this.comparison()));
      if (this.tokens.accept('?:')) {
        const otherwise = this.choice();
        const evaluate: Expression = (scope) => {
          const value = first.evaluate(scope);
          return value === null || value === '' ? otherwise.evaluate(scope) : value;
        };
        return { evaluate, decimal: first.decimal || otherwise.decimal };
      }
      if (!this.tokens.accept('?')) return first;
      const yes = this.choice();
      this.tokens.expect(':');
      const no = this.choice();
      return {
        evaluate: (scope) => (toBoolean(first.evaluate(scope)) ? yes : no).evaluate(scope),
        decimal: yes.decimal || no.decimal,
      };
    });
  }

  private nested(compile: () => Term): Term {
    if (this.depth++ > DEEPEST)
      throw this.tokens.refuse(`Nested more than ${DEEPEST} deep`, this.tokens.peek());
    const term = compile();
    this.depth--;
    return term;
  }

  private logical(symbol: '||' | '&&', operand: () => Term): Term {
    const first = operand();
    const terms = [first];
    while (this.tokens.accept(symbol)) terms.push(operand());
    if (terms.length === 1) return first;
    const quantifier = symbol === '||' ? 'some' : 'every';
    return { evaluate: (scope) => terms[quantifier]((term) => toBoolean(term.evaluate(scope))) };
  }

  private comparison(): Term {
    const sum = (): Term => this.binary(SUMS, () => this.binary(PRODUCTS, () => this.unary()));
    const left = this.binary(COMPARISONS, sum);
    const at = this.tokens.peek();
    if (!at || !this.tokens.accept('matches')) return left;
    return this.call(METHODS.get('matches'), at, left, [sum()]);
  }

  private binary(operators: Record<string, Operator>, operand: () => Term): Term {
    let term = operand();
    for (let symbol; (symbol = this.tokens.accept(...Object.keys(operators)));) {
      const [left, right, apply] = [term, operand(), operators[symbol] as Operator];
      const decimal = Boolean(left.decimal || right.decimal);
      term = {
        decimal,
        evaluate: (scope) => apply(left.evaluate(scope), right.evaluate(scope), decimal),
      };
    }
    return term;
  }

  private unary(): Term {
    const symbol = this.tokens.accept('!', '-');
    if (!symbol) return this.chain();
    const { evaluate, decimal = false } = this.nested(() => this.unary());
    if (symbol === '!') return { evaluate: (scope) => !toBoolean(evaluate(scope)) };
    return { decimal, evaluate: (scope) => SUMS['-'](0, evaluate(scope), decimal) };
  }

  private chain(): Term {
    let term = this.primary();
    for (let symbol; (symbol = this.tokens.accept('.', '?.', '['));) {
      term = symbol === '[' ? this.indexed(term) : this.member(term, symbol === '?.');
    }
    return term;
  }

  private indexed(target: Term): Term {
    const { tokens } = this;
    // As in SpEL, `headers[name]` needs no quotes.
    const isBare = tokens.peek()?.kind === 'name' && tokens.sees(']', 1);
    const key = isBare ? constant(tokens.take('a key', 'name').text) : this.choice();
    tokens.expect(']');
    return { evaluate: (scope) => elementOf(target.evaluate(scope), key.evaluate(scope)) };
  }

  private member(target: Term, nullSafe: boolean): Term {
    const name = this.tokens.take('a field or a method', 'name');
    if (this.tokens.accept('('))
      return this.call(METHODS.get(name.text), name, target, this.list(')'), nullSafe);
    return {
      evaluate: (scope) => {
        const value = target.evaluate(scope);
        return value === null && nullSafe ? null : fieldOf(value, name.text);
      },
    };
  }

  private call(
    method: Method | undefined,
    name: Token,
    target: Term,
    given: Term[],
    nullSafe = false,
  ): Term {
    if (!method) throw this.tokens.refuse(`The method ${name.text} is not supported`, name);
    const { takes, pattern, decimal } = method;
    if (given.length < takes[0] || given.length > takes[1])
      throw this.tokens.refuse(`${name.text} does not take ${given.length} arguments`, name);
    const args = given.map((term, index) =>
      pattern && index === 0
        ? constant(this.fromLiteral(term, name, (text) => compilePattern(text, pattern)))
        : term,
    );
    return {
      decimal,
      evaluate: (scope) => {
        const value = target.evaluate(scope);
        if (value === null && nullSafe) return null;
        if (value === null) throw failure(`${name.text} cannot be called on null.`);
        return method.call(
          value,
          args.map((term) => term.evaluate(scope)),
        );
      },
    };
  }

  /** Patterns and paths are small programs, so a message may not supply one. */
  private fromLiteral<T>(term: Term | undefined, name: Token, compile: (text: string) => T): T {
    if (term?.literal === undefined)
      throw this.tokens.refuse(`${name.text} needs its pattern or path in quotes`, name);
    try {
      return compile(term.literal);
    } catch (error) {
      throw this.tokens.refuse(`'${term.literal}' cannot be used (${describeError(error)})`, name);
    }
  }

  private primary(): Term {
    const { tokens } = this;
    if (tokens.accept('{')) return this.collection();
    if (tokens.accept('(')) {
      const inside = this.choice();
      tokens.expect(')');
      return inside;
    }
    const token = tokens.take('a value', 'string', 'number', 'name');
    const { kind, text } = token;
    if (kind === 'string') return { ...constant(text), literal: text };
    if (kind === 'name') return this.named(token);
    const isWhole = /^\d+l?$/i.test(text);
    const digits = text.replace(/[ldf]$/i, '');
    return { ...constant(isWhole ? wholeNumber(digits) : Number(digits)), decimal: !isWhole };
  }

  private named(name: Token): Term {
    const { text } = name;
    if (CONSTANTS.has(text.toLowerCase())) return constant(CONSTANTS.get(text.toLowerCase()));
    if (text === '#jsonPath') return this.jsonPath(name);
    if (text === 'T') return this.staticCall();
    if (text === 'new') return this.newString(name);
    if (!this.roots.includes(text))
      throw this.tokens.refuse(
        `"${text}" is not one of ${this.roots.join(', ')}; text needs quotes`,
        name,
      );
    return {
      evaluate: (scope) => {
        const value = (scope as Record<string, unknown>)[text];
        return Buffer.isBuffer(value) ? value.toString() : value;
      },
    };
  }

  private jsonPath(name: Token): Term {
    this.tokens.expect('(');
    const document = this.choice();
    this.tokens.expect(',');
    const read = this.fromLiteral(this.choice(), name, compileJsonPath);
    this.tokens.expect(')');
    return { evaluate: (scope) => read(document.evaluate(scope)) };
  }

  private staticCall(): Term {
    const { tokens } = this;
    tokens.expect('(');
    const type = this.typeName();
    tokens.expect(')');
    tokens.expect('.');
    const method = tokens.take('a method', 'name');
    const name = { ...method, text: `${type}.${method.text}` };
    tokens.expect('(');
    return this.call(STATIC_METHODS.get(name.text), name, constant(type), this.list(')'));
  }

  private newString(keyword: Token): Term {
    if (this.typeName() !== 'String')
      throw this.tokens.refuse('Only a String can be made', keyword);
    this.tokens.expect('(');
    const { evaluate } = this.choice();
    this.tokens.expect(')');
    return { evaluate: (scope) => toText(evaluate(scope)) };
  }

  private typeName(): string {
    const parts = [];
    do parts.push(this.tokens.take('a type', 'name').text);
    while (this.tokens.accept('.'));
    return parts.join('.').replace(/^java\.lang\./, '');
  }

  /** `{1, 2}` is a list, `{a: 1}` a map, and `{:}` an empty map. */
  private collection(): Term {
    const { tokens } = this;
    if (!tokens.sees(':') && (tokens.sees('}') || !tokens.sees(':', 1))) {
      const items = this.list('}');
      return { evaluate: (scope) => items.map((item) => item.evaluate(scope)) };
    }
    const entries: [string, Term][] = [];
    for (let more = !tokens.accept(':'); more; more = Boolean(tokens.accept(','))) {
      const key = tokens.take('a key', 'name', 'string').text;
      tokens.expect(':');
      entries.push([key, this.choice()]);
    }
    tokens.expect('}');
    return {
      evaluate: (scope) =>
        Object.fromEntries(entries.map(([key, term]) => [key, term.evaluate(scope)])),
    };
  }

  private list(close: string): Term[] {
    const terms: Term[] = [];
    if (this.tokens.accept(close)) return terms;
    do terms.push(this.choice());
    while (this.tokens.accept(','));
    this.tokens.expect(close);
    return terms;
  }
}

function constant(value: unknown): Term {
  return { evaluate: () => value };
}
