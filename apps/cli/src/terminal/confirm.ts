import { createInterface } from 'node:readline';
import { MillraceError } from '@millrace/contracts';

/** Throws unless the user agrees. Without a terminal, the answer can be piped in. */
export async function confirm(question: string): Promise<void> {
  process.stderr.write(`${question} [y, n]: `);
  for await (const answer of createInterface({ input: process.stdin })) {
    process.stdin.destroy();
    if (/^y(es)?$/i.test(answer.trim())) return;
    break;
  }
  throw new MillraceError('NOT_CONFIRMED', {
    kind: 'invalid',
    message: 'Nothing was changed.',
    remedy: 'Answer y, or add --force.',
  });
}
