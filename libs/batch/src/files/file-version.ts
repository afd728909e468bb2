import { createHash } from 'node:crypto';
import { open, stat } from 'node:fs/promises';
import { describeError, errorCode } from '@millrace/contracts';
import { invalid } from '../errors.js';

const digests = new Map<string, { stamp: string; digest: string }>();

/** The SHA-256 of a file's content. It is computed again only if the file has been touched. */
export async function fileVersion(file: string): Promise<string> {
  try {
    const stats = await stat(file, { bigint: true });
    if (!stats.isFile()) throw new Error('it is not an ordinary file');
    const stamp = [stats.ino, stats.size, stats.mtimeNs, stats.ctimeNs].join();
    const known = digests.get(file);
    const digest = known?.stamp === stamp ? known.digest : await digestOf(file);
    digests.set(file, { stamp, digest });
    return digest;
  } catch (error) {
    const missing = errorCode(error) === 'ENOENT';
    throw invalid(
      'FILE_UNREADABLE',
      `Cannot read ${file}: ${missing ? 'there is no such file' : describeError(error)}.`,
      missing
        ? 'Each task has a working directory of its own, so give an absolute path.'
        : undefined,
    );
  }
}

async function digestOf(file: string): Promise<string> {
  const hash = createHash('sha256');
  const buffer = Buffer.allocUnsafe(1 << 20);
  const handle = await open(file);
  try {
    for (;;) {
      const { bytesRead } = await handle.read(buffer);
      if (bytesRead === 0) return hash.digest('hex');
      hash.update(buffer.subarray(0, bytesRead));
    }
  } finally {
    await handle.close();
  }
}
