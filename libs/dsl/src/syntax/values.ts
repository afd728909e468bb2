/** A piece of text as the tokeniser read it. */
export interface Scanned {
  /** With its quotes removed, where the rules remove them. */
  value: string;
  end: number;
}

const VALUE_ENDS = new Set(' \t\r\n|;>');

export function isQuote(character: string): boolean {
  return character === "'" || character === '"';
}

/** Wraps in `'`. The result is read back unchanged, as a string and as an argument's value. */
export function quote(value: string): string {
  return `'${value.replaceAll("'", "''")}'`;
}

function unquote(written: string): string {
  const mark = written.charAt(0);
  return written.slice(1, -1).replaceAll(mark + mark, mark);
}

/** Reads the string whose opening quote is at `start`; undefined if it never closes. */
export function scanString(text: string, start: number): Scanned | undefined {
  const mark = text.charAt(start);
  let close = text.indexOf(mark, start + 1);
  while (close >= 0 && text[close + 1] === mark) close = text.indexOf(mark, close + 2);
  return close < 0 ? undefined : { value: unquote(text.slice(start, close + 1)), end: close + 1 };
}

/**
 * Reads the value that follows an `=`; undefined if its opening quote never closes.
 * A value may be an expression such as `'a'+'b'`, so a leading quote need not wrap all of it.
 */
export function scanValue(text: string, start: number): Scanned | undefined {
  const first = text.charAt(start);
  const mark = isQuote(first) ? first : undefined;
  let insideQuotes = mark !== undefined;
  let closings = 0;
  let end = mark ? start + 1 : start;
  for (; end < text.length; end++) {
    const character = text.charAt(end);
    if (!insideQuotes && VALUE_ENDS.has(character)) break;
    if (mark === "'" && text.startsWith("''", end)) {
      end++;
    } else if (mark ? character === mark : isQuote(character)) {
      if (insideQuotes) closings++;
      insideQuotes = !insideQuotes;
    }
  }
  if (mark && closings === 0) return undefined;
  const written = text.slice(start, end);
  const wrapped = mark !== undefined && closings === 1 && written.endsWith(mark);
  return { value: wrapped ? unquote(written) : written, end };
}

/** Spells a value the preferred way if that is read back unchanged, and else fully quoted. */
export function spellValue(value: string, preferred: string): string {
  // The added blank shows up a quote that is left open, which would swallow what follows.
  const read = scanValue(`${preferred} `, 0);
  const survives = value !== '' && read?.value === value && read.end === preferred.length;
  return survives ? preferred : quote(value);
}
