import { describeError } from '@millrace/contracts';
import type { Resources } from '@millrace/service';
import { findAbandonedNames } from '@millrace/store';
import type { ContainerAccount } from './accounts.js';

/** Removes what a platform keeps between launches, for tasks whose definitions were destroyed. */
export async function removeAbandonedDeployments(
  { database, log }: Resources,
  { account, open }: ContainerAccount,
): Promise<void> {
  try {
    await (await open()).removeDeployments?.((names) => findAbandonedNames(database.pool, names));
  } catch (error) {
    // Not thrown, as quick retries would use up a rate limit. The next sweep is soon enough.
    log(`Cannot remove the apps of destroyed tasks on ${account.name}: ${describeError(error)}`);
  }
}
