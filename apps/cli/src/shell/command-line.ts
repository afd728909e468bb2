import { MillraceError } from '@millrace/contracts';

export interface SplitLine {
  /** The words that a blank has ended. */
  words: string[];
  /** The word at the end of the line, if the line does not end between words. */
  last: string | undefined;
  /** The quote that is still open at the end. */
  openQuote: string | undefined;
  /** The first typographic quote or dash that begins a word, as in a command copied from an article. */
  typographic: string | undefined;
}

export interface Statement {
  line: number;
  words: string[];
}

/** As in SCDF's shell, either kind of quote groups, and a backslash escapes, within quotes too. */
export function splitLine(line: string): SplitLine {
  const words: string[] = [];
  let last: string | undefined;
  let openQuote: string | undefined;
  let typographic: string | undefined;
  for (const { 0: piece, index } of line.matchAll(/\\?./gsu)) {
    if (last === undefined) {
      if (piece === '#' && !line.charAt(index + 1).trim()) break;
      if ('“„‘–—'.includes(piece)) typographic ??= piece;
    }
    if (piece === openQuote) openQuote = undefined;
    else if (!openQuote && (piece === '"' || piece === "'"))
      [openQuote, last] = [piece, last ?? ''];
    else if (openQuote || !/^\s$/.test(piece)) last = (last ?? '') + piece.replace(/^\\(?=.)/s, '');
    else if (last !== undefined) {
      words.push(last);
      last = undefined;
    }
  }
  return { words, last, openQuote, typographic };
}

/** The commands of a text. Comments begin with `#` or `//`, and a backslash continues a line. */
export function parseCommands(text: string, origin: string): Statement[] {
  const statements: Statement[] = [];
  const lines = text.split(/\r\n?|\n/);
  for (let index = 0; index < lines.length; index++) {
    const line = index + 1;
    if (/^\s*(#|\/\/)/.test(lines[index] ?? '')) continue;
    const parts: string[] = [];
    for (; isContinued(lines[index] ?? ''); index++)
      parts.push(lines[index]?.trimEnd().slice(0, -1) ?? '');
    const { words, last, openQuote, typographic } = splitLine(
      [...parts, lines[index] ?? ''].join(' '),
    );
    if (typographic) {
      throw new MillraceError('INVALID_SHELL_COMMAND', {
        kind: 'invalid',
        message: `${origin}, line ${line}: a word begins with the typographic ${typographic}.`,
        remedy:
          'Type ", \' or -- in its place. If it is meant as text, put the word in plain quotes.',
      });
    }
    if (openQuote) {
      throw new MillraceError('UNCLOSED_QUOTE', {
        kind: 'invalid',
        message: `${origin}, line ${line}: a ${openQuote} is not closed.`,
        remedy: 'Close it, or end the line with \\ to go on in the next.',
      });
    }
    if (last !== undefined) words.push(last);
    if (words.length > 0) statements.push({ line, words });
  }
  return statements;
}

export function isContinued(line: string): boolean {
  const text = line.trimEnd();
  let backslashes = 0;
  while (text.at(-1 - backslashes) === '\\') backslashes++;
  return backslashes % 2 === 1;
}
