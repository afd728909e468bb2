import type { LockType } from '@millrace/contracts';
import type { Gateway } from './gateway.js';

export interface LockOptions {
  /** Default: exclusive. */
  type?: LockType;
  /** Default: five minutes. With 0, it is granted at once or not at all. */
  timeoutMs?: number;
  signal?: AbortSignal;
}

export interface HeldLock {
  /** Null when it is the whole data source. */
  readonly interval: string | null;
  readonly type: LockType;
  /** Higher than that of every earlier lock on the same data. */
  readonly version: number;
  release(): Promise<void>;
}

/** Takes JSON, and returns JSON or a promise of it. What it throws is reported to the asker. */
export type QueryHandler = (query: unknown) => unknown;

/** A task's identity, and its business with the data that it works on. */
export interface DataAccess {
  /** The caller's own name for the execution, if it gave one. */
  readonly taskId: string | null;
  /** The deployer property `type`. */
  readonly type: string | null;
  readonly groupId: string | null;
  readonly dataSource: string | null;
  /** Null when the whole data source is locked, or there is none. */
  readonly interval: { start: Date; end: Date } | null;
  /** The version of the lock that it started with. */
  readonly lockVersion: number | null;
  /** The deployer properties `context.<key>`. */
  readonly context: Readonly<Record<string, string | undefined>>;
  /** True when the working directory is as an interrupted attempt left it. */
  readonly restored: boolean;
  /** Takes one more lock on its data source. Rejects on a timeout, and on a deadlock. */
  lock(interval: string, options?: LockOptions): Promise<HeldLock>;
  /** What it holds now, apart from what it shares with an ancestor. */
  locks(): Promise<HeldLock[]>;
  /** Answers queries from now on. This does not keep the process alive. */
  onQuery(handler: QueryHandler): void;
}

export function dataAccess(env: NodeJS.ProcessEnv): DataAccess {
  const [start, end] = env.MILLRACE_INTERVAL?.split('/') ?? [];
  let opened: Promise<Gateway> | undefined;
  const gateway = (): Promise<Gateway> =>
    (opened ??= import('./gateway.js').then(({ Gateway }) => new Gateway(env)));
  return {
    taskId: env.MILLRACE_TASK_ID ?? null,
    type: env.MILLRACE_TASK_TYPE ?? null,
    groupId: env.MILLRACE_GROUP_ID ?? null,
    dataSource: env.MILLRACE_DATA_SOURCE ?? null,
    interval: start && end ? { start: new Date(start), end: new Date(end) } : null,
    lockVersion: env.MILLRACE_LOCK_VERSION ? Number(env.MILLRACE_LOCK_VERSION) : null,
    context: JSON.parse(env.MILLRACE_CONTEXT ?? '{}') as Record<string, string>,
    restored: env.MILLRACE_RESTORED === 'true',
    lock: async (interval, options) => (await gateway()).lock(interval, options),
    locks: async () => (await gateway()).locks(),
    onQuery(handler) {
      // Nobody can ask a program that was run by hand.
      if (env.MILLRACE_TASK_TOKEN) void gateway().then((open) => open.answerWith(handler));
    },
  };
}
