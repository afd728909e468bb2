import { createInterface } from 'node:readline/promises';
import { describeError, MillraceError } from '@millrace/contracts';
import { installCommand, installers } from './installers.js';
import { findPrograms, oldestMajor, type Wanted } from './programs.js';

/** `ask` asks on a terminal, and is `never` without one. */
export type InstallPolicy = 'now' | 'ask' | 'never';

async function agrees(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  // Ctrl-C and Ctrl-D close the interface without an answer.
  const closed = new Promise<string>((resolve) => terminal.once('close', () => resolve('no')));
  const answered = terminal.question(`${question} [Y/n] `).catch(() => 'no');
  const answer = await Promise.race([answered, closed]);
  terminal.close();
  return /^(y|yes|)$/i.test(answer.trim());
}

/** The folder of PostgreSQL's programs, which are installed first if need be and allowed. */
export async function obtainPrograms(
  wanted: Wanted,
  policy: InstallPolicy,
  log: (message: string) => void,
): Promise<string> {
  const present = findPrograms(wanted);
  if (present) return present;

  const { major } = wanted;
  const ways = installers(major);
  const failures: string[] = [];
  for (const { how, install } of policy === 'never' ? [] : ways) {
    if (policy === 'ask' && !(await agrees(`Millrace needs PostgreSQL. Install it ${how}?`))) break;
    log(`Installing PostgreSQL ${how}.`);
    try {
      await install();
      const installed = findPrograms(wanted);
      if (installed) return installed;
      throw new Error('what it installed is of another version, or does not run.');
    } catch (error) {
      failures.push(`Installing it ${how}, failed: ${describeError(error)}`);
    }
  }

  const missing =
    major === null
      ? `The server programs of PostgreSQL ${oldestMajor} or later were not found.`
      : `The private database was made by PostgreSQL ${major}, whose programs were not found. No other major version can open it.`;
  const step =
    ways.length > 0 && failures.length === 0
      ? 'Start again with --install-postgres'
      : `Run "${installCommand(major)}" and start again`;
  throw new MillraceError('POSTGRES_NOT_INSTALLED', {
    kind: 'unavailable',
    message: [missing, ...failures].join('\n'),
    remedy: `${step}, or name an existing server with --database-url.`,
  });
}
