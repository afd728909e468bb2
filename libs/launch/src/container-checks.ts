import { MillraceError, type Plan, type ProcessPlan } from '@millrace/contracts';
import { childDefinitions, parseTask } from '@millrace/dsl';
import { isImage, loadAdapter } from '@millrace/platforms';
import type { PlatformSettings } from '@millrace/settings';
import { invalidLaunch } from './errors.js';
import { relaxedValue } from './properties.js';

/** Refuses a name that a cluster cannot take. A graph's steps are judged before the first one runs. */
export async function checkNames(
  name: string,
  plan: Plan,
  account: PlatformSettings,
): Promise<void> {
  // A worker's name has a colon. It is Millrace's own, and is cut to fit.
  if (account.type === 'local' || name.includes(':')) return;
  const { checkName } = await loadAdapter(account.type);
  const tasks =
    plan.kind === 'graph' ? childDefinitions(name, parseTask(name, plan.dsl)) : [{ name }];
  for (const task of tasks) checkName?.(task.name);
}

export function checkReadyCheck({ app, policy }: ProcessPlan, account: PlatformSettings): void {
  const kind = policy.readyCheck?.kind;
  if ((kind !== 'task' && kind !== 'command') || (account.type === 'local' && !isImage(app.uri)))
    return;
  throw invalidLaunch(
    "This readiness check would run a program on the launcher's machine, and the task runs in a container.",
    'Use a check of a file or a query.',
  );
}

/** An image without an entry point runs its first argument, which must not be a caller's to choose. */
export function checkKeepsCommand(
  { app, args: [first], deployerProperties }: ProcessPlan,
  account: PlatformSettings,
): void {
  if (!isImage(app.uri) || first === undefined || /^(--|[\w.()-]+=)/.test(first)) return;
  if (
    account.type === 'kubernetes' &&
    relaxedValue(deployerProperties, 'kubernetes.containerCommand')
  )
    return;
  throw new MillraceError('LAUNCH_PROPERTY_FORBIDDEN', {
    kind: 'forbidden',
    message:
      "The first argument could replace the image's command, which a caller who may only launch cannot do.",
    remedy: 'Begin with --option or name=value.',
  });
}
