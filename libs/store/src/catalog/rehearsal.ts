import type { AppVersion } from '@millrace/contracts';
import type { Database } from '../database.js';
import { type Queryable, rowsOf } from '../queries.js';
import { APP_COLUMNS } from './apps.js';
import { findDefinitions, type LaunchableDefinition } from './definitions.js';
import { changeCatalog } from './lock.js';

/** The whole catalog as it would be after a change, of which nothing is kept. */
export function rehearseCatalog(
  database: Database,
  change: (tx: Queryable) => Promise<void>,
): Promise<{ apps: AppVersion[]; tasks: LaunchableDefinition[] }> {
  return changeCatalog(database, async (tx) => {
    await tx.query('SAVEPOINT rehearsal');
    await change(tx);
    const apps = await rowsOf<AppVersion>(tx, `SELECT ${APP_COLUMNS} FROM millrace.available_app`);
    const names = await rowsOf<{ name: string }>(tx, 'SELECT name FROM millrace.task_definition');
    const tasks = await findDefinitions(
      tx,
      names.map(({ name }) => name),
    );
    await tx.query('ROLLBACK TO SAVEPOINT rehearsal');
    return { apps, tasks };
  });
}
