import { isUtf8 } from 'node:buffer';
import { closeSync, constants, existsSync, fstatSync, openSync, readSync, rmSync } from 'node:fs';
import { describeError } from '@millrace/contracts';
import type { Masker } from './masker.js';

export const RESULT_SIZE_LIMIT = 64 * 1024;
const exitMessageLength = 2500;

export interface TaskResults {
  exitMessage: string | null;
  outputs: Record<string, string>;
  resultProblem: string | null;
}

export interface ResultFiles {
  MILLRACE_EXIT_MESSAGE_FILE: string;
  MILLRACE_OUTPUTS_FILE: string;
}

export function resultFiles(prefix: string): ResultFiles {
  return {
    MILLRACE_EXIT_MESSAGE_FILE: `${prefix}.exit-message`,
    MILLRACE_OUTPUTS_FILE: `${prefix}.outputs`,
  };
}

/** Reads the start of a file, and removes it, as it may hold secrets. */
function take(path: string): Buffer | undefined {
  if (!existsSync(path)) return undefined;
  let fd: number | undefined;
  try {
    fd = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK | constants.O_NOCTTY);
    const stats = fstatSync(fd);
    if (!stats.isFile()) throw new Error('it is not a regular file');
    const buffer = Buffer.allocUnsafe(Math.min(stats.size, RESULT_SIZE_LIMIT + 1));
    return buffer.subarray(0, readSync(fd, buffer));
  } finally {
    if (fd !== undefined) closeSync(fd);
    rmSync(path, { recursive: true, force: true });
  }
}

/** The start of what was written, masked and without NULs. */
function cleaned(written: Buffer, masker: Masker): { bytes: Buffer; complete: boolean } {
  const content = written.subarray(0, RESULT_SIZE_LIMIT).filter((byte) => byte !== 0);
  const complete = written.length <= RESULT_SIZE_LIMIT;
  const shown = masker.push(Buffer.from(content));
  const held = masker.end();
  return { bytes: complete ? Buffer.concat([shown, held]) : shown, complete };
}

function exitMessageIn(written: Buffer, masker: Masker): string | null {
  const text = cleaned(written, masker).bytes.toString().trim();
  return [...text].slice(0, exitMessageLength).join('') || null;
}

function outputsIn(written: Buffer, masker: Masker): Record<string, string> {
  const { bytes, complete } = cleaned(written, masker);
  if (!complete) throw new Error('it is larger than 64 KiB. Pass large data by its path');
  if (!isUtf8(bytes)) throw new Error('it is not UTF-8 text');
  const lines = bytes.toString().split(/\r\n|\r|\n/);
  const entries = lines.flatMap((untrimmed, index) => {
    // Trimming also drops a byte-order mark.
    const line = untrimmed.trim();
    if (line === '' || line.startsWith('#')) return [];
    const equals = line.indexOf('=');
    if (equals < 1) throw new Error(`line ${index + 1} is not of the form key=value`);
    return [[line.slice(0, equals).trim(), line.slice(equals + 1).trim()] as const];
  });
  return Object.fromEntries(entries);
}

/** Collects the exit message and outputs that a task wrote. Never throws and never blocks. */
export function takeResults(prefix: string, masker: Masker): TaskResults {
  const files = resultFiles(prefix);
  return resultsOf((name) => take(files[name]), masker);
}

/** `contentOf` gives what the task wrote to a file, if it wrote one, and may throw why it cannot. */
export function resultsOf(
  contentOf: (name: keyof ResultFiles) => Buffer | undefined,
  masker: Masker,
): TaskResults {
  const problems: string[] = [];
  function collect<T>(
    name: keyof ResultFiles,
    read: (written: Buffer, masker: Masker) => T,
  ): T | null {
    try {
      const written = contentOf(name);
      return written ? read(written, masker) : null;
    } catch (error) {
      problems.push(`What the task wrote to ${name} was not taken: ${describeError(error)}.`);
      return null;
    }
  }
  return {
    exitMessage: collect('MILLRACE_EXIT_MESSAGE_FILE', exitMessageIn),
    outputs: collect('MILLRACE_OUTPUTS_FILE', outputsIn) ?? {},
    resultProblem: problems.join(' ') || null,
  };
}
