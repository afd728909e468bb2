/** Browsers cannot scroll an element much taller than this many rows. */
export const MOST_LINES = 500_000;
/** A longer line is folded, so that one row never holds megabytes. */
const LONGEST_LINE = 2000;
// eslint-disable-next-line no-control-regex -- a terminal's colour and cursor codes
const TERMINAL_CODES = /\x1b\[[\d;?]*[A-Za-z]|\r$/g;

/** A log's lines, growing as its text arrives in pieces. */
export class LogLines {
  /** The last one is still being written. */
  private readonly lines = [''];
  /** How many lines were let go at the start. */
  dropped = 0;

  get length(): number {
    return this.lines.length - (this.lines.at(-1) === '' ? 1 : 0);
  }

  at(index: number): string {
    return this.lines[index] ?? '';
  }

  append(text: string): void {
    const parts = (this.lines.pop() + text).split('\n');
    for (const part of parts) {
      const line = part.replace(TERMINAL_CODES, '');
      let start = 0;
      do this.lines.push(line.slice(start, (start += LONGEST_LINE)));
      while (start < line.length);
    }
    this.dropped += this.lines.splice(0, this.length - MOST_LINES).length;
  }

  /** The indexes of the lines that hold the text, in any case. */
  search(text: string): number[] {
    if (!text) return [];
    const wanted = text.toLowerCase();
    const found: number[] = [];
    this.lines.forEach((line, index) => line.toLowerCase().includes(wanted) && found.push(index));
    return found;
  }
}
