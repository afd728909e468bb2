import { Masker } from '../local/supervisor/masker.js';
import { RESULT_SIZE_LIMIT, resultsOf, type TaskResults } from '../local/supervisor/results.js';
import { KeptOutput } from '../remote/kept-output.js';

/** Diego cuts a longer line into several, short of this by at most one character. */
const LONGEST_LINE = 61_440;

/** Tells a task's own lines from those of the script around it. */
export class TaskLog {
  readonly output: KeptOutput;
  begun = false;
  missingProgram: string | undefined;
  end: { status: number; cause: string } | undefined;
  private readonly files = new Map<string, { size: number; base64: string }>();
  private readonly secrets: string[];
  private readonly isWithheld: boolean;

  /** Without `secrets` nothing can be masked, so the output is left out. */
  constructor(
    private readonly mark: string,
    limit: number,
    secrets: string[] | undefined,
  ) {
    this.isWithheld = !secrets;
    // The log has no carriage returns and no empty lines.
    this.secrets = (secrets ?? []).flatMap((each) => [each, each.replace(/[\r\n]+/g, '\n')]);
    this.output = new KeptOutput(limit, new Masker(this.secrets));
  }

  get isComplete(): boolean {
    return this.end !== undefined || this.missingProgram !== undefined;
  }

  take(line: Buffer): void {
    // After the script's last line comes only Diego's own "Exit status".
    if (this.isComplete) return;
    const at = line.indexOf(this.mark);
    if (!this.isWithheld) {
      // Text before the mark is a last line that had no line break.
      this.output.write(at < 0 ? line : line.subarray(0, at));
      if (at < 0 && line.length < LONGEST_LINE - 3) this.output.write(Buffer.from('\n'));
    }
    if (at >= 0) this.hear(line.subarray(at + this.mark.length).toString());
  }

  /** Says what the output lacks, and ends it. */
  close(ran: boolean): void {
    const note = (text: string): void => this.output.write(Buffer.from(`[millrace: ${text}]\n`));
    if (this.isWithheld) note('a secret could not be read again, so later output is left out');
    if (ran && !this.end)
      note("the task's last lines are not in Log Cache, nor any exit message or outputs");
    this.output.end();
  }

  results(): TaskResults {
    return resultsOf((name) => {
      const file = this.files.get(name);
      if (!file) return undefined;
      if (this.isWithheld) throw new Error('its secrets could not be read again to mask it');
      const bytes = Buffer.from(file.base64, 'base64');
      if (bytes.length === Math.min(file.size, RESULT_SIZE_LIMIT + 1)) return bytes;
      throw new Error("a part of it is missing from Cloud Foundry's log");
    }, new Masker(this.secrets));
  }

  private hear(text: string): void {
    const [kind, first = '', second = ''] = text.split(' ');
    if (kind === 'missing') return void (this.missingProgram = text.slice('missing '.length));
    this.begun = true;
    if (kind === 'end') this.end = { status: Number(first), cause: second };
    if (kind === 'file') this.files.set(first, { size: Number(second), base64: '' });
    if (kind === 'data') this.files.getOrInsert(first, { size: NaN, base64: '' }).base64 += second;
  }
}
