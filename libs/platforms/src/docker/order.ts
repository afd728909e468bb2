import { existsSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';

/** The variable that carries an `Order` to its keeper. */
export const ORDER_VARIABLE = 'MILLRACE_CONTAINER_ORDER';

/** One container, as its keeper is to run it. It holds secret values. */
export interface Order {
  runtime: string;
  /** Closed to other users, and this attempt's alone. */
  folder: string;
  name: string;
  image: string;
  pull: 'missing' | 'always' | 'never';
  /** Of the `create` command. */
  options: string[];
  /** Takes the place of the image's entry point and command. */
  command: string[] | undefined;
  args: string[];
  env: Record<string, string>;
  timeoutMs: number | null;
  stopGraceMs: number;
  keep: boolean;
}

/** What the keeper has seen so far. */
export interface Report {
  startedAt?: number;
  notStarted?: string;
  ended?: { status: number; outOfMemory: boolean; timedOut: boolean };
  /** Nothing is left to remove. */
  tidy?: boolean;
}

export function readReport(folder: string): Report {
  const file = join(folder, 'report.json');
  return existsSync(file) ? (JSON.parse(readFileSync(file, 'utf8')) as Report) : {};
}

export function addToReport(folder: string, news: Report): void {
  const file = join(folder, 'report.json');
  writeFileSync(`${file}.new`, JSON.stringify({ ...readReport(folder), ...news }), { flush: true });
  renameSync(`${file}.new`, file);
}

/** Where the supervisor of an account's stream containers keeps its records. */
export function keepersFolder(directory: string): string {
  return join(directory, 'keepers');
}
