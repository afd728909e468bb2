import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { createInterface } from 'node:readline/promises';
import { describeError, maskValue } from '@millrace/contracts';
import { dataDirectory } from '@millrace/settings';
import type { Command } from 'commander';
import { connect } from '../commands/client-command.js';
import { isContinued, parseCommands } from './command-line.js';
import { complete } from './complete.js';
import type { Session } from './session.js';

const HISTORY_SIZE = 1000;
const MAY_HOLD_A_SECRET = /(password|secret|token|credentials|key)[\s=]/i;

export async function runPrompt(millrace: Command, session: Session): Promise<void> {
  const file = join(dataDirectory({ env: session.env }), 'shell-history');
  const history = existsSync(file) ? readFileSync(file, 'utf8').split('\n').filter(Boolean) : [];
  // While a command runs, the terminal sends Ctrl-C to both processes. It is meant for the command.
  process.on('SIGINT', () => undefined);
  console.log('Tab completes, "help" lists the commands, and "exit" leaves.');

  let earlier = '';
  while (!session.hasEnded) {
    const line = await readLine(earlier ? '> ' : 'millrace:> ', history, (start) =>
      complete(millrace, () => connect(undefined, { env: session.env }), start),
    );
    if (line === 'end') return console.log();
    earlier = line === 'cancelled' ? '' : `${earlier}${line.text}\n`;
    if (isContinued(earlier)) continue;
    try {
      for (const { words } of parseCommands(earlier, 'The command')) await session.run(words);
      saveHistory(file, history);
    } catch (error) {
      console.error(describeError(error));
    }
    earlier = '';
  }
}

/** The terminal is let go after each line, so that a command can ask a question of its own. */
function readLine(
  prompt: string,
  history: string[],
  completer: (start: string) => Promise<[string[], string]>,
): Promise<{ text: string } | 'cancelled' | 'end'> {
  const { stdin: input, stdout: output } = process;
  const reader = createInterface({
    input,
    output,
    prompt,
    completer,
    history,
    historySize: HISTORY_SIZE,
  });
  return new Promise<{ text: string } | 'cancelled' | 'end'>((resolve) => {
    reader.once('line', (text) => resolve({ text }));
    reader.once('close', () => resolve('end'));
    reader.once('SIGINT', () => {
      console.log('^C');
      resolve('cancelled');
    });
    reader.prompt();
  }).finally(() => reader.close());
}

function saveHistory(file: string, history: string[]): void {
  const kept = history.filter(
    (line) => !MAY_HOLD_A_SECRET.test(line) && maskValue('', line) === line,
  );
  mkdirSync(dirname(file), { recursive: true, mode: 0o700 });
  writeFileSync(file, kept.join('\n'), { mode: 0o600 });
}
