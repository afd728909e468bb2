import { MillraceError } from '@millrace/contracts';
import type { PlatformSettings } from '@millrace/settings';
import { findLauncherKinds, type NewExecution, type Queryable } from '@millrace/store';
import { launcherText } from './explain.js';
import { couldRun } from './placement.js';

/** Refuses a task that would wait for ever. A launcher that is down counts, since it may return. */
export async function checkFits(
  db: Queryable,
  { name, capacity, launcherLabels }: NewExecution,
  platform: PlatformSettings,
): Promise<void> {
  const needs = { slots: capacity ?? 1, labels: launcherLabels ?? [] };
  if (needs.slots > platform.maxConcurrentTasks) {
    throw neverFits(
      `The task ${name} needs ${capacity} slots, and the platform "${platform.name}" has only ${platform.maxConcurrentTasks}.`,
      'Lower its required-capacity, or raise --max-concurrent-tasks.',
    );
  }
  const kinds = await findLauncherKinds(db);
  // Services start in any order, so knowing of no launcher says nothing yet.
  if (kinds.length === 0 || kinds.some((kind) => couldRun(kind, needs))) return;
  throw neverFits(
    `The task ${name} needs ${launcherText(launcherLabels, capacity)}, and there is none.`,
    'Start a launcher with such --launcher-labels and --launcher-capacity, or ask for less.',
  );
}

function neverFits(message: string, remedy: string): MillraceError {
  return new MillraceError('NO_LAUNCHER_FITS', { kind: 'invalid', message, remedy });
}
