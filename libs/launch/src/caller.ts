import { MillraceError } from '@millrace/contracts';
import { secretNames } from './placeholders.js';
import { relaxed } from './properties.js';

export interface Caller {
  /** For the audit trail; null when no login is needed. */
  name: string | null;
  /** Whether the caller may also define tasks, and so run anything. */
  mayDefine: boolean;
}

const POLICY_KEYS = new Set(
  ['timeout', 'retries', 'retry-backoff', 'stop-grace', 'priority', 'memory', 'cpu', 'disk'].map(
    relaxed,
  ),
);

/**
 * The right to launch is not the right to run anything: such a caller cannot change the runtime or
 * its environment, nor name a secret.
 */
export function checkLaunchOnly(caller: Caller, properties: Record<string, string>): void {
  if (caller.mayDefine) return;
  for (const [key, value] of Object.entries(properties)) {
    const setsRuntime =
      key.startsWith('deployer.') && !POLICY_KEYS.has(relaxed(key.slice(key.lastIndexOf('.') + 1)));
    const readsSecret = secretNames(value).length > 0;
    if (!setsRuntime && !readsSecret) continue;
    throw new MillraceError('LAUNCH_PROPERTY_FORBIDDEN', {
      kind: 'forbidden',
      message: `The property ${key} ${setsRuntime ? 'changes how the program is run' : 'reads a secret'}, which a caller who may only launch cannot do.`,
      remedy: 'Save it with the definition: millrace task update NAME --properties …',
    });
  }
}
