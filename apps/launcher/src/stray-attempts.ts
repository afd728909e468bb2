import { findOwed, type Queryable } from '@millrace/store';
import type { ContainerAccount } from './accounts.js';

/**
 * Stops and removes what a cluster holds of attempts whose result nobody owes: a launcher died after
 * storing it, or an operator released or removed a lost execution.
 */
export async function removeStrayAttempts(db: Queryable, cluster: ContainerAccount): Promise<void> {
  const platform = await cluster.open();
  // In this order, one that has just begun is never taken for a stray.
  const attempts = await platform.attempts();
  const owed = new Map((await findOwed(db, attempts)).map(({ id, attempt }) => [id, attempt]));
  const strays = attempts.filter(({ executionId, attempt }) => owed.get(executionId) !== attempt);
  const remove = async (stray: (typeof strays)[number]): Promise<void> => {
    const task = await platform.attach(stray, new Date(), AbortSignal.abort());
    if (task === 'never-started') return;
    task.stop();
    await task.exited;
    task.forget();
  };
  // One may take its whole grace period, and the next sweep finds any that fails.
  for (const stray of strays) remove(stray).catch(() => undefined);
}
