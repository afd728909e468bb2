import type { LockType } from '@millrace/contracts';

/** The deployer properties of a data-aware task, with types. */
export interface TaskPolicy {
  type?: string;
  groupId?: string;
  dataSource?: string;
  /** Two times, or ISO 8601 text, which may hold a schedule's placeholders. */
  interval?: string | { start: Date; end: Date };
  lockType?: LockType;
  priority?: number;
  requiredCapacity?: number;
  availabilityGroup?: string;
  launcherLabels?: string[];
  classpathPrefix?: string;
  modulePath?: string;
  readyCheck?: 'task' | `${'file' | 'sql' | 'command'}:${string}`;
  readyCheckDatabase?: string;
  canRestore?: boolean;
  context?: Record<string, string | number | boolean>;
}

/** The properties to launch or define a task with. `target` is its app, its label or its name. */
export function deployerProperties(
  target: string,
  { interval, context = {}, ...rest }: TaskPolicy,
): Record<string, string> {
  const settings = {
    ...rest,
    interval:
      typeof interval === 'object'
        ? `${interval.start.toISOString()}/${interval.end.toISOString()}`
        : interval,
  };
  const entries = [
    ...Object.entries(settings).map(([key, value]) => [
      key.replace(/[A-Z]/g, '-$&').toLowerCase(),
      value,
    ]),
    ...Object.entries(context).map(([key, value]) => [`context.${key}`, value]),
  ];
  return Object.fromEntries(
    entries
      .filter(([, value]) => value !== undefined)
      .map(([key, value]) => [`deployer.${target}.${key}`, String(value)]),
  );
}
