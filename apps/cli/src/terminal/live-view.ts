export interface Line {
  text: string;
  /** The line is news when this differs from all that was shown before. Without it, it never is. */
  event?: string;
}

/** Redraws some lines in place on a terminal. Into a file or a pipe, it writes only the news. */
export class LiveView {
  private height = 0;
  private readonly reported = new Set<string>();

  constructor(private readonly out: NodeJS.WriteStream) {}

  show(lines: Line[], isLast: boolean): void {
    if (this.out.isTTY) return this.redraw(isLast ? lines : this.fitted(lines));
    for (const { text, event } of lines) {
      if (event === undefined || this.reported.has(event)) continue;
      this.reported.add(event);
      this.out.write(`${text}\n`);
    }
  }

  private redraw(lines: Line[]): void {
    const erase = this.height > 0 ? `\x1b[${this.height}F\x1b[J` : '';
    this.out.write(erase + lines.map(({ text }) => `${text}\n`).join(''));
    this.height = lines.length;
  }

  /** A line that wraps, or scrolls off the screen, cannot be erased again. */
  private fitted(lines: Line[]): Line[] {
    const [rows, columns] = [(this.out.rows || 24) - 1, (this.out.columns || 80) - 1];
    const latest = lines.findLastIndex(({ event }) => event !== undefined);
    const end = Math.max(rows, Math.min(lines.length, latest + 3));
    return lines.slice(end - rows, end).map(({ text }) => ({ text: text.slice(0, columns) }));
  }
}
