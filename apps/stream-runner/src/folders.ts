import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { keepersFolder, stopLocalTasks } from '@millrace/platforms';
import type { Resources } from '@millrace/service';

/** Instance ids start again in another database, so each has a folder of its own. */
export function runnerDirectory({ settings, installation }: Resources): string {
  return join(settings.dataDir, 'streams', installation.id);
}

/** It exists only while some app may be running as a process. */
export function processesFolder(directory: string): string {
  return join(directory, 'local');
}

/** It has a folder for each account that runs apps in containers. */
export function accountsFolder(directory: string): string {
  return join(directory, 'platforms');
}

/** The folders of the stream runners that have run in a data directory. */
export function runnerDirectories(dataDir: string): string[] {
  return foldersIn(join(dataDir, 'streams'));
}

function foldersIn(root: string): string[] {
  return existsSync(root) ? readdirSync(root).map((name) => join(root, name)) : [];
}

/** Stops the stream apps that run on this machine for a data directory, and returns how many there were. */
export async function stopStreamAppsIn(dataDir: string): Promise<number> {
  const folders = runnerDirectories(dataDir).flatMap((directory) => [
    processesFolder(directory),
    ...foldersIn(accountsFolder(directory)).map(keepersFolder),
  ]);
  return (await Promise.all(folders.map(stopLocalTasks))).reduce((sum, count) => sum + count, 0);
}
