import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, rmSync, statfsSync, writeFileSync } from 'node:fs';
import { text } from 'node:stream/consumers';
import { errorCode } from '@millrace/contracts';
import type { Program } from '@millrace/testing';

const SIZE = 4 * 1024 * 1024;
const MOUNT = `mount -t tmpfs -o size=${SIZE} tmpfs "$0" && echo mounted && read _`;
const IS_ROOT = process.getuid?.() === 0;

/**
 * A small tmpfs in a mount namespace of its own, which an ordinary user may make too. The machine
 * never sees the mount, and it goes with the last process in it.
 */
export class LogDisk {
  /** Where the disk is for those outside the namespace. */
  readonly path: string;

  private constructor(
    private readonly holder: ChildProcess,
    folder: string,
  ) {
    this.path = `/proc/${holder.pid}/root${folder}`;
  }

  /** Rejects with the system's reason where it allows no such mount. */
  static async mount(folder: string): Promise<LogDisk> {
    mkdirSync(folder, { recursive: true });
    const asUser = IS_ROOT ? [] : ['--user', '--map-root-user'];
    const holder = spawn('unshare', [...asUser, '--mount', 'sh', '-c', MOUNT, folder], {
      detached: true,
    });
    await once(holder, 'spawn');
    const refusal = text(holder.stderr).then((said) => Promise.reject(new Error(said.trim())));
    await Promise.race([once(holder.stdout, 'data'), refusal]);
    return new LogDisk(holder, folder);
  }

  /** The program, run where the disk is mounted. */
  inside(program: Program): Program {
    const asUser = IS_ROOT ? [] : ['--user', '--preserve-credentials'];
    return ['nsenter', `--target=${this.holder.pid}`, ...asUser, '--mount', ...program];
  }

  fill(): void {
    const { blocks, bsize } = statfsSync(this.path);
    if (blocks * bsize !== SIZE) throw new Error(`${this.path} is not the campaign's own disk.`);
    try {
      writeFileSync(`${this.path}/ballast`, Buffer.alloc(SIZE), { flag: 'a' });
    } catch (error) {
      if (errorCode(error) !== 'ENOSPC') throw error;
    }
  }

  free(): void {
    rmSync(`${this.path}/ballast`);
  }

  close(): void {
    this.holder.stdin?.end();
  }
}
