import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { basename } from 'node:path';
import { lastLines } from './files.js';

/** Waits for a program whose output is piped, and throws the end of that output if it fails. */
export async function succeeded(child: ChildProcess): Promise<void> {
  let output = '';
  for (const stream of [child.stdout, child.stderr]) {
    stream?.setEncoding('utf8').on('data', (text) => (output = (output + text).slice(-4000)));
  }
  const [code, signal] = await once(child, 'close');
  if (code === 0) return;
  const status = signal ?? `exit code ${code}`;
  throw new Error(`${basename(child.spawnfile)} ended with ${status}:\n${lastLines(output)}`);
}
