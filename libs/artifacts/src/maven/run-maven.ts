import { execFile } from 'node:child_process';
import { mkdir } from 'node:fs/promises';
import { promisify, stripVTControlCharacters } from 'node:util';
import { describeError, errorCode } from '@millrace/contracts';
import { MIB } from '../read-text.js';
import { redactUri } from '../redact.js';
import type { Coordinates } from './coordinates.js';

const TIME_LIMIT_MINUTES = 10;

interface MavenRun {
  localRepository: string;
  /** A folder with no project in it, whose `pom.xml` Maven would read. */
  cwd: string;
  signal: AbortSignal;
}

/** Has the user's Maven put an artifact in the local repository. Returns why, if it did not. */
export async function runMaven(
  { groupId, artifactId, version, extension, classifier }: Coordinates,
  { localRepository, cwd, signal }: MavenRun,
): Promise<string | undefined> {
  const artifact = [groupId, artifactId, version, extension, classifier].filter(Boolean).join(':');
  const words = [
    '--batch-mode',
    '--quiet',
    '--strict-checksums',
    // Maven otherwise remembers for a day that an artifact was missing.
    '--update-snapshots',
    'dependency:get',
    `-Dartifact=${artifact}`,
    '-Dtransitive=false',
    `-Dmaven.repo.local=${localRepository}`,
  ];
  await mkdir(cwd, { recursive: true, mode: 0o700 });
  try {
    const timeout = TIME_LIMIT_MINUTES * 60_000;
    const options = { cwd, env: process.env, signal, timeout, maxBuffer: 16 * MIB };
    await promisify(execFile)('mvn', words, options);
    return undefined;
  } catch (error) {
    signal.throwIfAborted();
    return redactUri(explain(error));
  }
}

function explain(error: unknown): string {
  if (errorCode(error) === 'ENOENT') return 'it is not on the PATH';
  const { killed, stdout = '' } = error as { killed?: boolean; stdout?: string };
  if (killed) return `it did not end within ${TIME_LIMIT_MINUTES} minutes`;
  const firstError = /^\[ERROR\] (.+?)( -> \[Help \d+\])?$/m.exec(stripVTControlCharacters(stdout));
  return firstError?.[1] ?? describeError(error).trim();
}
