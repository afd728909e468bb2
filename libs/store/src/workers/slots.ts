import type { PlatformLimit } from '../executions/admission.js';
import { ExecutionSignal } from '../executions/execution.js';
import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';

const lend = prepared(`
  WITH lent AS (
    INSERT INTO millrace.lent_slot SELECT id, slots FROM millrace.execution WHERE id = $1
    ON CONFLICT (execution_id) DO UPDATE SET wanted_at = NULL
  )
  UPDATE millrace.execution SET slots = 0 WHERE id = $1
  RETURNING ${signalSql(ExecutionSignal.queued)}`);

const want = prepared(`
  UPDATE millrace.lent_slot SET wanted_at = coalesce(wanted_at, clock_timestamp()), maximum = $2
  WHERE execution_id = $1`);

const serveWaiting = prepared('SELECT millrace.return_slots($1)');

/** Frees a running manager's slots. Call `lockExecutions` first. */
export async function lendSlots(tx: Queryable, managerId: number, platform: string): Promise<void> {
  await Promise.all([lend(tx, managerId), serveWaiting(tx, platform)]);
}

/**
 * Puts a manager in line for its slots, ahead of every queued execution. `ExecutionSignal.graph`
 * names it when it has them. Call `lockExecutions` first.
 */
export async function askForSlots(
  tx: Queryable,
  managerId: number,
  platform: PlatformLimit,
): Promise<void> {
  await Promise.all([
    want(tx, managerId, platform.maxConcurrentTasks),
    serveWaiting(tx, platform.name),
  ]);
}

const lent = prepared('SELECT FROM millrace.lent_slot WHERE execution_id = $1');

export async function holdsSlots(db: Queryable, managerId: number): Promise<boolean> {
  return (await lent(db, managerId)).length === 0;
}
