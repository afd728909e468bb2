import { type ConsumerGroup, DEAD_LETTER_EVENTS, type DeadLetterAlert } from '@millrace/contracts';
import type { Database } from '../database.js';
import { addToOutbox } from '../outbox/outbox.js';
import { prepared, type Queryable } from '../queries.js';

const select = prepared<ConsumerGroup>(
  'SELECT destination, group_name AS "group" FROM millrace.dead_letter_alert',
);

export function findAlertedGroups(db: Queryable): Promise<ConsumerGroup[]> {
  return select(db);
}

const insert = prepared(
  'INSERT INTO millrace.dead_letter_alert VALUES ($1, $2) ON CONFLICT DO NOTHING RETURNING true',
);

/** Publishes the alert and returns true, unless one stands for that group already. */
export function raiseAlert(database: Database, alert: DeadLetterAlert): Promise<boolean> {
  return database.transaction(async (tx) => {
    if ((await insert(tx, alert.destination, alert.group)).length === 0) return false;
    await addToOutbox(tx, [
      { destination: DEAD_LETTER_EVENTS, key: null, body: JSON.stringify(alert) },
    ]);
    return true;
  });
}

const remove = prepared(
  'DELETE FROM millrace.dead_letter_alert WHERE destination = $1 AND group_name = $2',
);

export async function clearAlert(db: Queryable, of: ConsumerGroup): Promise<void> {
  await remove(db, of.destination, of.group);
}
