import { type Database, rehearseCatalog } from '@millrace/store';
import type { Entry, Problems } from './comparison.js';
import type { Future } from './kind.js';
import { appId } from './kinds/apps.js';

/** Makes the catalog's changes by the code that will make them for real, looks, and undoes them. */
export async function rehearse(
  database: Database,
  entries: Entry[],
  problems: Problems,
): Promise<Future> {
  const ofKind = (name: string): Entry[] => entries.filter(({ kind }) => kind.name === name);
  const leaving = (name: string): Set<string> =>
    new Set(ofKind(name).flatMap(({ action, id }) => (action === 'delete' ? [id] : [])));

  const { apps, tasks } = await rehearseCatalog(database, async (tx) => {
    for (const entry of entries) {
      const { kind, item, stored, action } = entry;
      if (action === 'create' || action === 'update')
        await problems.attempt(entry, () => kind.rehearse?.(tx, item, stored));
    }
  });

  const [goneApps, goneTasks] = [leaving('apps'), leaving('tasks')];
  const stays = (app: Future['apps'][number]): boolean => !goneApps.has(appId(app));
  return {
    apps: apps.filter(stays),
    tasks: new Map(
      tasks
        .filter(({ name, parentName }) => !goneTasks.has(parentName ?? name))
        .map((task) => [task.name, { ...task, appVersions: task.appVersions.filter(stays) }]),
    ),
  };
}
