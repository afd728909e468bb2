import { findExecutions, type Queryable, readDueLocks, saveRulings } from '@millrace/store';
import { applyEvent } from '../stop.js';
import { arbitrate } from './arbitrate.js';

/** Decides every request that is due, and those that this makes due. Call `lockExecutions` first. */
export async function settleLocks(tx: Queryable): Promise<void> {
  for (let due; (due = await readDueLocks(tx));) {
    const rulings = arbitrate(due.entries, due.firstVersion);
    await saveRulings(tx, rulings);

    const refusals = new Map(
      rulings.flatMap((each) => (each.type === 'refuse' ? [[each.lockId, each.reason]] : [])),
    );
    if (refusals.size === 0) continue;
    const reasons = new Map(
      due.entries
        .filter(({ id }) => refusals.has(id))
        .map(({ id, executionId }) => [executionId, refusals.get(id)]),
    );
    const at = new Date();
    await applyEvent(tx, await findExecutions(tx, [...reasons.keys()]), ({ id }) => ({
      type: 'refused',
      at,
      reason: reasons.get(id) ?? '',
    }));
  }
}
