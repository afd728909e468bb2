import { closeSync, fsyncSync, openSync, readFileSync, renameSync, writeFileSync } from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import { errorCode } from '@millrace/contracts';

export interface Files {
  root: string;
  /** PostgreSQL's own data directory. It appears only once it is complete. */
  cluster: string;
  connection: string;
  server: string;
  log: string;
}

export function filesIn(directory: string): Files {
  const root = resolve(directory);
  return {
    root,
    cluster: join(root, 'cluster'),
    connection: join(root, 'connection.json'),
    server: join(root, 'server.json'),
    log: join(root, 'postgres.log'),
  };
}

export function readIfPresent(path: string): string | null {
  try {
    return readFileSync(path, 'utf8');
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return null;
    throw error;
  }
}

export function renameDurably(from: string, to: string): void {
  renameSync(from, to);
  const folder = openSync(dirname(to), 'r');
  try {
    fsyncSync(folder);
  } finally {
    closeSync(folder);
  }
}

/** Replaces a file whole or not at all, readable by its owner alone. */
export function writePrivateJson(path: string, value: unknown): void {
  const text = `${JSON.stringify(value, null, 2)}\n`;
  writeFileSync(`${path}.new`, text, { mode: 0o600, flush: true });
  renameDurably(`${path}.new`, path);
}

/** The end of a program's output, which is where it says why it failed. */
export function lastLines(text: string): string {
  return text.trim().split('\n').slice(-8).join('\n');
}
