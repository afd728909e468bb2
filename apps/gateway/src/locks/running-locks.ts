import {
  isFinal,
  type LockResource,
  type LockType,
  MillraceError,
  type Span,
} from '@millrace/contracts';
import { applyEvent, lockResource, noSuchExecution, settleLocks } from '@millrace/launch';
import {
  Database,
  type Execution,
  ExecutionSignal,
  findExecutions,
  findLock,
  lockExecutions,
  type Queryable,
  recordAudit,
  removeLocks,
  requestLock,
  type ShownLock,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { Principal } from '../access/rules.js';
import { ExecutionWatch } from '../executions/watch.js';

export interface LockRequest {
  span: Span;
  type: LockType;
  /** Seconds until the request is withdrawn. */
  timeout: number;
  /** Seconds until the caller is answered all the same. */
  wait: number;
}

/** Takes and frees locks for executions that have already started. */
@Injectable()
export class RunningLocks {
  constructor(
    private readonly database: Database,
    private readonly watch: ExecutionWatch,
  ) {}

  async take(
    id: number,
    { span, type, timeout, wait }: LockRequest,
    who: Principal,
    signal: AbortSignal,
  ): Promise<LockResource> {
    const lockId = await this.changing(id, async (tx, execution) => {
      checkRunning(execution);
      const wanted = { dataSource: dataSourceOf(execution), ...span, type };
      const lockId = await requestLock(tx, id, wanted, timeout);
      if (!execution.standing?.locks.some((lock) => lock.lockId === lockId))
        await audit(tx, execution, who, { requestedLock: lockId, ...wanted });
      return lockId;
    });
    const lock = await this.watch.until({
      executionId: id,
      topics: [ExecutionSignal.lock, ExecutionSignal.ended],
      seconds: Math.min(timeout, wait),
      signal,
      read: () => findLock(this.database.pool, lockId),
      isEnough: (found) => !found || found.version !== null || found.refusal !== null,
    });
    const goesOn = wait < timeout || signal.aborted;
    if (lock && !lock.refusal && (lock.version !== null || goesOn)) return lockResource(lock);

    const last = await this.changing(id, async (tx) => {
      const found = await findLock(tx, lockId);
      if (found?.version === null && found.origin === 'taken') await removeLocks(tx, [lockId]);
      return found;
    });
    if (last && last.version !== null) return lockResource(last);
    throw notGranted(last);
  }

  release(id: number, lockId: number | undefined, who: Principal): Promise<LockResource[]> {
    return this.changing(id, async (tx, execution) => {
      const isItself = who.task?.executionId === id;
      if (!isItself && !isFinal(execution.state)) throw stillAlive(execution);
      // What a task inherits is its ancestor's to give up.
      const freed = (execution.standing?.locks ?? []).filter(
        (lock) =>
          (lockId ?? lock.lockId) === lock.lockId && !(isItself && lock.origin === 'inherited'),
      );
      if (freed.length === 0) return [];
      const releasedLocks = freed.map((lock) => lock.lockId);
      await removeLocks(tx, releasedLocks);
      // Should its launcher return with the task alive, the task must not go on without its locks.
      if (!isItself)
        await applyEvent(tx, [execution], () => ({ type: 'stop-requested', at: new Date() }));
      await audit(tx, execution, who, { releasedLocks });
      return freed.map(lockResource);
    });
  }

  private changing<T>(
    id: number,
    change: (tx: Queryable, execution: Execution) => Promise<T>,
  ): Promise<T> {
    return this.database.transaction(async (tx) => {
      const [, [execution]] = await Promise.all([lockExecutions(tx), findExecutions(tx, [id])]);
      if (!execution) throw noSuchExecution(id);
      const result = await change(tx, execution);
      await settleLocks(tx);
      return result;
    });
  }
}

/** Its process may be at work before the store has heard that it started. */
export function checkRunning({ id, state }: Execution): void {
  if (state === 'running' || state === 'starting') return;
  throw new MillraceError('TASK_NOT_RUNNING', {
    kind: 'conflict',
    message: `Execution ${id} is not running: it is ${state}.`,
  });
}

function dataSourceOf({ id, plan, standing }: Execution): string {
  const lock =
    plan?.policy?.lock ?? standing?.locks.findLast(({ origin }) => origin === 'inherited');
  if (lock) return lock.dataSource;
  throw new MillraceError('NO_DATA_SOURCE', {
    kind: 'conflict',
    message: `Execution ${id} has no data source to take a lock on.`,
    remedy: 'Launch it with deployer.<app>.data-source.',
  });
}

function audit(tx: Queryable, execution: Execution, who: Principal, facts: object): Promise<void> {
  return recordAudit(tx, [
    {
      operation: 'TASK',
      action: 'UPDATE',
      subject: execution.name,
      data: JSON.stringify({ executionId: execution.id, ...facts }),
      platform: execution.platform,
      createdBy: who.name,
    },
  ]);
}

function notGranted(lock: ShownLock | undefined): MillraceError {
  if (lock && !lock.refusal) {
    return new MillraceError('LOCK_TIMEOUT', {
      kind: 'conflict',
      message: `The lock was not granted in time. ${lockResource(lock).reason}`,
    });
  }
  return new MillraceError('LOCK_REFUSED', {
    kind: 'conflict',
    message: lock?.refusal ?? 'The request was withdrawn, or ended with its attempt.',
  });
}

function stillAlive({ id, state }: Execution): MillraceError {
  return new MillraceError('LOCK_IN_USE', {
    kind: 'conflict',
    message: `Execution ${id} is ${state}, so only the task itself can release its locks.`,
    remedy: `Stop it with "millrace task execution stop --ids ${id}", and they end with it.`,
  });
}
