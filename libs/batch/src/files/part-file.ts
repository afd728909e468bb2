import { constants } from 'node:fs';
import {
  copyFile,
  type FileHandle,
  mkdir,
  open,
  readdir,
  rename,
  rm,
  stat,
} from 'node:fs/promises';
import { basename, dirname, join } from 'node:path';
import { MillraceError } from '@millrace/contracts';

export interface PartPosition {
  /** The step execution whose file this is. */
  owner: number;
  /** Tells the file from any other after it has been renamed. */
  inode: string;
  bytes: number;
}

/**
 * The output of one step execution, in a hidden file of its own beside the target. A predecessor
 * that is still alive can then only write to a file that nobody will use.
 */
export class PartFile {
  private constructor(
    private readonly target: string,
    private readonly prefix: string,
    private readonly handle: FileHandle,
    readonly position: PartPosition,
  ) {}

  static async open(
    target: string,
    lineage: string,
    owner: number,
    resumed: PartPosition | undefined,
  ): Promise<PartFile> {
    const prefix = join(dirname(target), `.millrace-${lineage}.`);
    const path = partPath(prefix, owner);
    const bytes = resumed?.bytes ?? 0;
    await mkdir(dirname(target), { recursive: true });
    if (resumed && bytes > 0) {
      await copyFile(await findEarlier(target, prefix, resumed), path, constants.COPYFILE_FICLONE);
    }
    // With O_DSYNC a write is durable when it returns, and needs no turn of the event loop to become so.
    const handle = await open(path, constants.O_WRONLY | constants.O_CREAT | constants.O_DSYNC);
    await handle.truncate(bytes);
    await handle.sync();
    await syncDirectoryOf(path);
    const inode = String((await handle.stat({ bigint: true })).ino);
    return new PartFile(target, prefix, handle, { owner, inode, bytes });
  }

  /** A failed append leaves the position where it was, so the next one overwrites its remains. */
  async append(data: Buffer): Promise<void> {
    for (let done = 0; done < data.length;) {
      const at = this.position.bytes + done;
      done += (await this.handle.write(data, done, data.length - done, at)).bytesWritten;
    }
    this.position.bytes += data.length;
  }

  async removePredecessors(): Promise<void> {
    const [directory, start] = [dirname(this.prefix), basename(this.prefix)];
    for (const name of await readdir(directory)) {
      const isEarlier =
        name.startsWith(start) && parseInt(name.slice(start.length)) < this.position.owner;
      if (isEarlier) await rm(join(directory, name), { force: true });
    }
  }

  async publish(): Promise<void> {
    await this.handle.truncate(this.position.bytes);
    await rename(partPath(this.prefix, this.position.owner), this.target);
    await syncDirectoryOf(this.target);
  }

  close(): Promise<void> {
    return this.handle.close();
  }
}

function partPath(prefix: string, owner: number): string {
  return `${prefix}${owner}.part`;
}

async function findEarlier(target: string, prefix: string, resumed: PartPosition): Promise<string> {
  const part = partPath(prefix, resumed.owner);
  const statOf = (path: string): Promise<{ ino: bigint; size: bigint } | undefined> =>
    stat(path, { bigint: true }).catch(() => undefined);
  if (((await statOf(part))?.size ?? 0) >= resumed.bytes) return part;
  // The process may have died between renaming its file and recording that.
  const published = await statOf(target);
  if (`${published?.ino}` === resumed.inode && Number(published?.size) === resumed.bytes)
    return target;
  throw new MillraceError('OUTPUT_MISSING', {
    kind: 'conflict',
    message: `${part}, which held the output so far, is gone or shorter than its checkpoint.`,
    remedy:
      'Write to an absolute path that outlives the task. To start over, start a new instance.',
  });
}

async function syncDirectoryOf(path: string): Promise<void> {
  const directory = await open(dirname(path));
  await directory.sync().finally(() => directory.close());
}
