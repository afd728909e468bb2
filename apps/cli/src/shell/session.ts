import { fork } from 'node:child_process';
import { once } from 'node:events';
import { resolve } from 'node:path';
import { MillraceError } from '@millrace/contracts';
import { readText } from '@millrace/settings';
import type { Target } from '../commands/scdf-config-server.js';
import { parseCommands } from './command-line.js';

export const BUILT_IN_COMMANDS = ['clear', 'exit', 'help', 'quit', 'script'];
export const NOT_IN_A_SHELL = ['serve', 'shell', 'up'];

/** Runs commands, each in a process of its own, so that Ctrl-C or a failure ends only that one. */
export class Session {
  hasEnded = false;
  private readonly openFiles = new Set<string>();

  constructor(
    private readonly commandProgram: string,
    readonly env: NodeJS.ProcessEnv,
  ) {}

  async runFile(path: string): Promise<number> {
    const file = resolve(path);
    if (this.openFiles.has(file)) throw refused(`The command file ${path} runs itself.`);
    this.openFiles.add(file);
    try {
      return await this.runText(readText(path), path);
    } finally {
      this.openFiles.delete(file);
    }
  }

  /** Stops at the first command that fails, and gives its exit code. */
  async runText(text: string, origin: string): Promise<number> {
    for (const { line, words } of parseCommands(text, origin)) {
      const code = await this.run(words);
      if (code !== 0) {
        console.error(`Stopped at line ${line} of ${origin}.`);
        return code;
      }
      if (this.hasEnded) break;
    }
    return 0;
  }

  async run(words: string[]): Promise<number> {
    const [first = '', ...rest] = words;
    if (NOT_IN_A_SHELL.includes(first)) throw refused(`Run "millrace ${first}" outside the shell.`);
    switch (first) {
      case 'exit':
      case 'quit':
        this.hasEnded = true;
        return 0;
      case 'clear':
        console.clear();
        return 0;
      case 'help':
        return this.spawn([...rest, '--help']);
      case 'script': {
        const [file, ...more] = rest.filter((word) => word !== '--file');
        if (file && more.length === 0) return this.runFile(file);
        throw refused('Write "script --file <path>".');
      }
      default:
        return this.spawn(words);
    }
  }

  private async spawn(words: string[]): Promise<number> {
    const child = fork(this.commandProgram, { env: this.env });
    child.on('message', (target: Target) => Object.assign(this.env, target)).send(words);
    const [code] = (await once(child, 'close')) as [number | null];
    return code ?? 130;
  }
}

function refused(message: string): MillraceError {
  return new MillraceError('INVALID_SHELL_COMMAND', { kind: 'invalid', message });
}
