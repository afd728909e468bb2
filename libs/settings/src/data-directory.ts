import { homedir } from 'node:os';
import { resolve } from 'node:path';

export type Environment = Readonly<Record<string, string | undefined>>;

/** No shell expands the `~` of a file or a variable, so this does. */
export function absolutePath(path: string, base: string): string {
  return /^~(\/|$)/.test(path) ? resolve(homedir(), `.${path.slice(1)}`) : resolve(base, path);
}

/** The data directory, for commands that need no other setting and read no settings file. */
export function dataDirectory({ flag, env }: { flag?: string; env: Environment }): string {
  return absolutePath(flag || env.MILLRACE_DATA_DIR || '~/.millrace', process.cwd());
}
