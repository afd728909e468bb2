import { intervalText } from '@millrace/contracts';
import { groupOf } from '@millrace/launch';
import type { ProcessExecution } from './task-specs.js';

/** What a task is told of its identity and its lock. A variable with nothing to say is left out. */
export function dataVariables(execution: ProcessExecution): Record<string, string> {
  const { policy } = execution.plan;
  const locks = execution.standing?.locks ?? [];
  const held =
    locks.find(({ origin }) => origin === 'declared') ??
    locks.findLast(({ origin }) => origin === 'inherited');
  // A readiness check runs before anything is held.
  const lock = held ?? policy.lock;
  const variables = {
    MILLRACE_TASK_ID: execution.taskId,
    MILLRACE_TASK_TYPE: policy.type,
    MILLRACE_GROUP_ID: held?.groupId ?? (lock ? groupOf(execution) : policy.groupId),
    MILLRACE_CONTEXT: policy.context && JSON.stringify(policy.context),
    MILLRACE_DATA_SOURCE: lock?.dataSource,
    MILLRACE_INTERVAL: lock && intervalText(lock),
    MILLRACE_LOCK_VERSION: held?.version?.toString(),
    MILLRACE_RESTORED: execution.pinnedTo && 'true',
  };
  return Object.fromEntries(
    Object.entries(variables).filter((entry): entry is [string, string] => Boolean(entry[1])),
  );
}
