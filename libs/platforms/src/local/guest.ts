// A task that runs as another user cannot reach the data directory, which is closed to keep the
// token and secrets safe. Its files go in a folder outside, to which its working directory links.
import { execFile } from 'node:child_process';
import * as fs from 'node:fs';
import { basename } from 'node:path';
import { promisify } from 'node:util';
import type { TaskSpec, TaskUser } from '../platform.js';

function folderOf(link: string): string | undefined {
  return fs.lstatSync(link, { throwIfNoEntry: false })?.isSymbolicLink()
    ? fs.readlinkSync(link)
    : undefined;
}

/** The folder is the supervisor's, so the user can write the files in it but swap none for a link. */
export function prepareGuest(link: string, { uid, gid }: TaskUser): string {
  const known = folderOf(link);
  // After a cleaner of /var/tmp has removed it, anyone could have made one of that name.
  if (known && fs.lstatSync(known, { throwIfNoEntry: false })?.uid === process.geteuid?.())
    return known;
  const folder = fs.mkdtempSync('/var/tmp/millrace-task-');
  fs.rmSync(link, { force: true });
  fs.symlinkSync(folder, link);
  fs.mkdirSync(`${folder}/work`, 0o700);
  fs.chownSync(`${folder}/work`, uid, gid);
  fs.chmodSync(folder, 0o711);
  return folder;
}

/** Gives the user its result files and a copy of a downloaded program. Returns the spec to run. */
export function furnish(
  folder: string,
  spec: TaskSpec,
  { uid, gid, download }: TaskUser,
  resultFiles: string[],
): TaskSpec {
  const copy = download && `${folder}/app-${basename(download)}`;
  if (copy) fs.copyFileSync(download, copy);
  for (const file of resultFiles) fs.writeFileSync(file, '', { mode: 0o600 });
  for (const file of [...resultFiles, ...(copy ? [copy] : [])]) fs.chownSync(file, uid, gid);
  const moved = (word: string): string => (copy && word === download ? copy : word);
  return {
    ...spec,
    command: moved(spec.command),
    args: spec.args.map(moved),
    env: { ...spec.env, HOME: `${folder}/work` },
  };
}

/** Throws ENOTEMPTY when the task has left something in it. */
export function removeEmptyWorkDirectory(path: string): void {
  const folder = folderOf(path);
  if (!folder) return fs.rmdirSync(path);
  fs.rmdirSync(`${folder}/work`);
  fs.rmSync(folder, { recursive: true });
  fs.unlinkSync(path);
}

export async function removeWorkDirectory(path: string): Promise<void> {
  const folder = folderOf(path);
  // Unlike Node's, this rm cannot be led out of the tree by a folder that is swapped for a link.
  if (folder) await promisify(execFile)('rm', ['-rf', '--', folder]);
  await fs.promises.rm(path, { recursive: true, force: true });
}
