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
  [
    'timeout',
    'retries',
    'retry-backoff',
    'stop-grace',
    'priority',
    'memory',
    'cpu',
    'disk',
    'type',
    'data-source',
    'interval',
    'group-id',
    'lock-type',
    'required-capacity',
    'availability-group',
    'can-restore',
  ].map(relaxed),
);

/** After `context.` these are refused all the same: it could be the label of a graph's step. */
const RUNTIME_KEYS = new Set(
  [
    'ready-check',
    'ready-check-database',
    'classpath-prefix',
    'module-path',
    'launcher-labels',
    'batch',
  ].map(relaxed),
);

/** Under these, a key may end in any word: a variable's name, or a volume's `type`. */
const PLATFORM_SECTIONS = new Set(['kubernetes', 'cloudfoundry', 'local']);
const POD_RESOURCE = /^kubernetes\.(limits|requests)\.(cpu|memory)$/;

function isPolicy(deployerKey: string): boolean {
  const parts = relaxed(deployerKey)
    .split(/[.[\]]+/)
    .slice(2);
  const section = parts.slice(0, -1).findIndex((part) => PLATFORM_SECTIONS.has(part));
  if (section >= 0) return POD_RESOURCE.test(parts.slice(section).join('.'));
  const last = relaxed(deployerKey.slice(deployerKey.lastIndexOf('.') + 1));
  return (
    POLICY_KEYS.has(last) ||
    (/^deployer\..+\.context\.[^.]+$/.test(deployerKey) && !RUNTIME_KEYS.has(last))
  );
}

/**
 * The right to launch is not the right to run anything: such a caller cannot change the runtime or
 * its environment, nor name a secret.
 */
export function checkLaunchOnly(caller: Caller, properties: Record<string, string>): void {
  if (caller.mayDefine) return;
  for (const [key, value] of Object.entries(properties)) {
    const setsRuntime = key.startsWith('deployer.') && !isPolicy(key);
    const readsSecret = secretNames(value).length > 0;
    if (!setsRuntime && !readsSecret) continue;
    throw new MillraceError('LAUNCH_PROPERTY_FORBIDDEN', {
      kind: 'forbidden',
      message: `The property ${key} ${setsRuntime ? 'changes how the program is run' : 'reads a secret'}, which a caller who may only launch cannot do.`,
      remedy: 'Save it with the definition: millrace task update NAME --properties …',
    });
  }
}
