import { MillraceError } from '@millrace/contracts';

export interface DslProblem {
  /** SCDF's number for the problem; Millrace's own start at 200. */
  code: number;
  /** A zero-based offset into the text, in UTF-16 units. */
  position: number;
  /** Starts with `<code>E:(pos <position>): `. */
  message: string;
}

const EXCERPT_WIDTH = 100;

const remedies = {
  PARSE: 'Correct the definition at the marked place.',
  TASK_VALIDATION:
    'Give every step a name or label of its own, as in "first: app && second: app", ' +
    'and refer only to labels that exist.',
};

export class DslError extends MillraceError {
  override readonly name: string = 'DslError';

  constructor(
    code: keyof typeof remedies,
    text: string,
    readonly problems: readonly [DslProblem, ...DslProblem[]],
    remedy: string = remedies[code],
  ) {
    const lines = problems.map((problem) => problem.message);
    const message = [...lines, excerpt(text, problems[0].position)].join('\n');
    super(code, { kind: 'invalid', message, remedy });
  }
}

export function problemAt(code: number, position: number, explanation: string): DslProblem {
  return { code, position, message: `${code}E:(pos ${position}): ${explanation}` };
}

export function parseError(
  text: string,
  code: number,
  position: number,
  explanation: string,
  remedy?: string,
): DslError {
  return new DslError('PARSE', text, [problemAt(code, position, explanation)], remedy);
}

/** Users' text, short enough to stand in a message. */
export function quoted(text: string): string {
  return JSON.stringify(text.length > 60 ? `${text.slice(0, 60)}...` : text);
}

/** The line that holds the position, and below it a caret. */
function excerpt(text: string, position: number): string {
  const lineStart = text.slice(0, position).lastIndexOf('\n') + 1;
  const lineBreak = text.indexOf('\n', position);
  const lineEnd = lineBreak < 0 ? text.length : lineBreak;
  const centred = Math.min(position - EXCERPT_WIDTH / 2, lineEnd - EXCERPT_WIDTH);
  const start = Math.max(lineStart, centred);
  const end = Math.min(lineEnd, start + EXCERPT_WIDTH);
  const before = (start > lineStart ? '...' : '') + text.slice(start, position);
  const after = text.slice(position, end) + (end < lineEnd ? '...' : '');
  // A tab would move the caret out of line, and an escape character could drive a terminal.
  const line = (before + after).replace(/\p{Cc}/gu, ' ').trimEnd();
  return `${line}\n${' '.repeat([...before].length)}^`;
}
