import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { stopLocalTasks } from '@millrace/platforms';
import type { Resources } from '@millrace/service';

/** Instance ids start again in another database, so each has a folder of its own. */
export function runnerDirectory({ settings, installation }: Resources): string {
  return join(settings.dataDir, 'streams', installation.id);
}

/** It exists only while some app may be running as a process. */
export function processesFolder(directory: string): string {
  return join(directory, 'local');
}

/** The folders of the stream runners that have run in a data directory. */
export function runnerDirectories(dataDir: string): string[] {
  const root = join(dataDir, 'streams');
  return existsSync(root) ? readdirSync(root).map((name) => join(root, name)) : [];
}

/** Stops the stream apps that run as processes of a data directory, and returns how many there were. */
export async function stopStreamAppsIn(dataDir: string): Promise<number> {
  const folders = runnerDirectories(dataDir).map(processesFolder);
  return (await Promise.all(folders.map(stopLocalTasks))).reduce((sum, count) => sum + count, 0);
}
