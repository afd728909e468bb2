import { chmodSync, mkdirSync, statSync } from 'node:fs';
import { resolve } from 'node:path';
import { MillraceError } from '@millrace/contracts';
import type { AttemptId } from '../platform.js';

export const socketName = 'supervisor.sock';

/** Names an attempt in messages and in file names. */
export function attemptKey({ executionId, attempt }: AttemptId): string {
  return `${executionId}-${attempt}`;
}

export function parseAttemptKey(key: string): AttemptId | null {
  const match = /^(\d+)-(\d+)$/.exec(key);
  return match && { executionId: Number(match[1]), attempt: Number(match[2]) };
}

/** Where the local platform keeps what. */
export class Layout {
  readonly root: string;
  readonly records: string;
  readonly output: string;
  readonly results: string;
  readonly pipes: string;
  readonly work: string;
  readonly log: string;

  constructor(directory: string) {
    this.root = resolve(directory);
    this.records = `${this.root}/records`;
    this.output = `${this.root}/output`;
    this.results = `${this.root}/results`;
    this.pipes = `${this.root}/pipes`;
    this.work = `${this.root}/work`;
    this.log = `${this.root}/supervisor.log`;
  }

  /** The root's mode is what keeps other users from calling the supervisor or posing as it. */
  prepare(): void {
    mkdirSync(this.root, { recursive: true, mode: 0o700 });
    if (statSync(this.root).uid !== process.geteuid?.()) {
      throw new MillraceError('TASK_DIRECTORY_NOT_OWNED', {
        kind: 'forbidden',
        message: `The directory ${this.root} belongs to another user.`,
        remedy: 'Run Millrace as that user, or choose another --data-dir.',
      });
    }
    chmodSync(this.root, 0o700);
    for (const folder of [this.records, this.output, this.results, this.pipes, this.work]) {
      mkdirSync(folder, { recursive: true, mode: 0o700 });
    }
  }
}
