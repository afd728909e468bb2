import { lstat, readdir, readlink, stat } from 'node:fs/promises';
import { join } from 'node:path';
import { errorCode } from '@millrace/contracts';

export interface FoundFile {
  name: string;
  path: string;
  size: number;
  modified: number;
  /** Changes when the file does. */
  version: string;
}

const OWNER_WRITE = 0o200;

/** The regular files of a folder that `accepts` lets through, the oldest first. */
export async function listFiles(
  directory: string,
  accepts: (name: string) => boolean,
): Promise<FoundFile[]> {
  const found = await Promise.all(
    (await readdir(directory)).filter(accepts).map((name) => describeFile(directory, name)),
  );
  return found
    .filter((file) => file !== undefined)
    .sort((a, b) => a.modified - b.modified || (a.name < b.name ? -1 : 1));
}

async function describeFile(directory: string, name: string): Promise<FoundFile | undefined> {
  const path = join(directory, name);
  const stats = await stat(path).catch((error: unknown) =>
    ['ENOENT', 'ELOOP'].includes(errorCode(error) ?? '') ? undefined : Promise.reject(error),
  );
  if (!stats?.isFile()) return undefined;
  const { size, mtimeMs: modified } = stats;
  return { name, path, size, modified, version: `${size}:${modified}` };
}

/**
 * Those of the paths that some process has open for writing, as far as Linux shows this user.
 * Processes and their descriptors come and go during the search, so what cannot be read is passed over.
 */
export async function openForWriting(paths: Set<string>): Promise<Set<string>> {
  const open = new Set<string>();
  const entries = (folder: string): Promise<string[]> => readdir(folder).catch(() => []);
  const inspect = async (link: string): Promise<void> => {
    const target = await readlink(link);
    if (paths.has(target) && (await lstat(link)).mode & OWNER_WRITE) open.add(target);
  };
  for (const pid of (await entries('/proc')).filter((name) => /^\d+$/.test(name))) {
    const folder = `/proc/${pid}/fd`;
    await Promise.allSettled((await entries(folder)).map((fd) => inspect(join(folder, fd))));
  }
  return open;
}
