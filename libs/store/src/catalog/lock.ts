import type { Database } from '../database.js';
import { prepared, type Queryable } from '../queries.js';

const lock = prepared(`SELECT pg_advisory_xact_lock(hashtext('millrace catalog'))`);

/** Changes to apps and definitions take turns, so that each can read, decide and then write. */
export function changeCatalog<T>(
  database: Database,
  change: (tx: Queryable) => Promise<T>,
): Promise<T> {
  return database.transaction(async (tx) => {
    await lock(tx);
    return change(tx);
  });
}
