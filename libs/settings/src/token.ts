import { randomBytes, randomUUID } from 'node:crypto';
import { linkSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describeError, errorCode, MillraceError } from '@millrace/contracts';

/** The token of the server that uses this data directory, if one has ever started there. */
export function readToken(dataDir: string): string | undefined {
  try {
    return readFileSync(tokenFile(dataDir), 'utf8').trim() || undefined;
  } catch (error) {
    if (errorCode(error) === 'ENOENT') return undefined;
    throw unusable(dataDir, describeError(error));
  }
}

/** The data directory's token, made on the first call. */
export function ensureToken(dataDir: string): string {
  const existing = readToken(dataDir);
  if (existing) return existing;
  try {
    createToken(dataDir);
  } catch (error) {
    if (errorCode(error) !== 'EEXIST') throw unusable(dataDir, describeError(error));
  }
  const token = readToken(dataDir);
  if (!token) throw unusable(dataDir, 'it is empty');
  return token;
}

function createToken(dataDir: string): void {
  mkdirSync(dataDir, { recursive: true });
  const draft = `${tokenFile(dataDir)}.${randomUUID()}`;
  try {
    writeFileSync(draft, `${randomBytes(32).toString('hex')}\n`, { mode: 0o600, flush: true });
    // A link appears whole and never replaces a file, so services that start together agree.
    linkSync(draft, tokenFile(dataDir));
  } finally {
    rmSync(draft, { force: true });
  }
}

function tokenFile(dataDir: string): string {
  return join(dataDir, 'token');
}

function unusable(dataDir: string, reason: string): MillraceError {
  return new MillraceError('UNUSABLE_TOKEN_FILE', {
    kind: 'invalid',
    message: `The token file ${tokenFile(dataDir)} cannot be used: ${reason}.`,
    remedy:
      'Run as the owner of the data directory, or set MILLRACE_TOKEN. ' +
      'If the file is deleted, the next start makes a new token.',
  });
}
