export const MAX_CONTEXT_CHARACTERS = 16 * 1024 * 1024;
const MAX_DEPTH = 200;
const MAX_VALUES = 1_000_000;

/** The stored text is not a context that can be shown. */
export class UnreadableContext extends Error {}

/** Counts what a walk produces: references let a short stream stand for a huge tree. */
export class Budget {
  private depth = 0;
  private values = 0;
  private characters = 0;

  nested<T>(read: () => T): T {
    if (++this.depth > MAX_DEPTH)
      throw new UnreadableContext(`It is nested more than ${MAX_DEPTH} deep.`);
    if (++this.values > MAX_VALUES)
      throw new UnreadableContext(`It holds more than ${MAX_VALUES} values.`);
    const value = read();
    this.depth--;
    return value;
  }

  text(text: string): string {
    this.characters += text.length;
    if (this.characters > MAX_CONTEXT_CHARACTERS) throw tooLong();
    return text;
  }
}

export function tooLong(): UnreadableContext {
  return new UnreadableContext(`It is longer than ${MAX_CONTEXT_CHARACTERS} characters.`);
}
