import { type AppOption, LONGEST_TIMER_MS, MillraceError } from '@millrace/contracts';
import { relaxed } from '@millrace/launch';
import { parseDuration } from '@millrace/settings';
import { compileExpression, type Expression } from './expression/expression.js';
import { splitList } from './expression/tokens.js';

export function invalidOption(message: string, remedy?: string): MillraceError {
  return new MillraceError('INVALID_STREAM_OPTION', { kind: 'invalid', message, remedy });
}

/** An app's options by their short names, with the defaults that its metadata gives. */
export class Options {
  private readonly given: Map<string, string>;

  constructor(
    properties: Record<string, string>,
    private readonly described: AppOption[],
  ) {
    this.given = new Map(Object.entries(properties).map(([key, value]) => [relaxed(key), value]));
  }

  optional(name: string): string | undefined {
    const option = this.described.find((each) => each.name === name);
    if (!option) throw new Error(`The app's metadata does not describe the option ${name}.`);
    return this.given.get(relaxed(option.id)) ?? option.defaultValue?.toString();
  }

  has(name: string): boolean {
    return this.optional(name) !== undefined;
  }

  text(name: string): string {
    const value = this.optional(name);
    if (value === undefined) throw invalidOption(`It needs the option --${name}.`);
    return value;
  }

  /** Applies a reader, which returns null or throws if the text is not what is `wanted`. */
  parsed<T>(name: string, wanted: string, read: (text: string) => T | null): T {
    const text = this.text(name);
    let cause = '';
    try {
      const value = read(text);
      if (value !== null) return value;
    } catch (error) {
      cause = ` (${(error as Error).message})`;
    }
    throw invalidOption(`--${name} is "${text.slice(0, 200)}"${cause}.`, `Give ${wanted}.`);
  }

  flag(name: string): boolean {
    return this.oneOf(name, ['true', 'false']) === 'true';
  }

  oneOf<Choice extends string>(name: string, choices: readonly Choice[]): Choice {
    const find = (text: string): Choice | null =>
      choices.find((choice) => relaxed(choice) === relaxed(text.trim())) ?? null;
    return this.parsed(name, `one of ${choices.join(', ')}`, find);
  }

  number(name: string, least: number, most: number): number {
    return this.parsed(name, `a whole number from ${least} to ${most}`, (text) =>
      /^\d+$/.test(text.trim()) && Number(text) >= least && Number(text) <= most
        ? Number(text)
        : null,
    );
  }

  /** In milliseconds, which is also what a bare number means to Spring. */
  duration(name: string): number {
    return this.parsed(name, 'milliseconds, or a time such as 30s, of at most 24 days', (text) => {
      const ms = /^\d+$/.test(text.trim()) ? Number(text) : parseDuration(text);
      return ms !== null && ms <= LONGEST_TIMER_MS ? ms : null;
    });
  }

  list(name: string): string[] {
    return splitList(this.optional(name) ?? '');
  }

  expression(name: string, roots?: string[]): Expression {
    return compileExpression(this.text(name), roots);
  }

  optionalExpression(name: string): Expression | undefined {
    return this.has(name) ? this.expression(name) : undefined;
  }

  /** Refuses options of which only one can apply. */
  atMostOne(...names: string[]): void {
    const given = names.filter((name) => this.has(name));
    if (given.length > 1) throw invalidOption(`--${given.join(' and --')} exclude each other.`);
  }
}
