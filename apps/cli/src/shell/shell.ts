import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import type { Command } from 'commander';
import { runPrompt } from './prompt.js';
import { Session } from './session.js';

export interface ShellOptions {
  'spring.shell.commandFile'?: string;
  'dataflow.uri'?: string;
  'dataflow.password'?: string;
  dataDir?: string;
}

export async function runShell(
  millrace: Command,
  programsDirectory: string,
  named: string[],
  options: ShellOptions,
): Promise<void> {
  const { env } = process;
  const session = new Session(join(programsDirectory, 'shell-command.js'), {
    ...env,
    MILLRACE_URL: options['dataflow.uri'] ?? env.MILLRACE_URL,
    MILLRACE_TOKEN: options['dataflow.password'] ?? env.MILLRACE_TOKEN,
    MILLRACE_DATA_DIR: options.dataDir ?? env.MILLRACE_DATA_DIR,
  });
  const files = [...named, ...(options['spring.shell.commandFile']?.split(',') ?? [])];
  for (const file of files) {
    process.exitCode = await session.runFile(file.trim());
    if (process.exitCode !== 0 || session.hasEnded) break;
  }
  if (files.length > 0) return;
  if (process.stdin.isTTY) await runPrompt(millrace, session);
  else process.exitCode = await session.runText(await text(process.stdin), 'the input');
}
