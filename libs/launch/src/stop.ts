import { isFinal, MillraceError } from '@millrace/contracts';
import {
  type Database,
  type Execution,
  findWithDescendants,
  lockExecutions,
  type Queryable,
  recordAudit,
  requestExternalStops,
  saveTransitions,
} from '@millrace/store';
import { type ExecutionEvent, transitionOf } from './advance.js';
import { noSuchExecution } from './errors.js';

/** Applies an event to executions that were read after `lockExecutions` in this transaction. */
export async function applyEvent<Run extends Execution>(
  tx: Queryable,
  executions: Run[],
  eventFor: (execution: Run) => ExecutionEvent,
): Promise<void> {
  await saveTransitions(
    tx,
    executions.flatMap((each) => transitionOf(each, [eventFor(each)]) ?? []),
  );
}

/** Cancels the queued ones and asks the others to stop, with all their descendants. */
export function stopExecutions(
  database: Database,
  ids: number[],
  by: string | null,
): Promise<void> {
  return database.transaction((tx) => requestStop(tx, ids, by));
}

/** `stopExecutions`, within the caller's transaction. */
export async function requestStop(tx: Queryable, ids: number[], by: string | null): Promise<void> {
  const [, family] = await Promise.all([lockExecutions(tx), findWithDescendants(tx, ids)]);
  const byId = new Map(family.map((execution) => [execution.id, execution]));
  const named = ids.map((id) => {
    const execution = byId.get(id);
    if (!execution) throw noSuchExecution(id);
    return execution;
  });
  const at = new Date();
  await applyEvent(
    tx,
    family.filter(({ plan }) => plan !== null),
    () => ({ type: 'stop-requested', at }),
  );
  const external = family.filter(({ plan, state }) => plan === null && !isFinal(state));
  const asked = await requestExternalStops(
    tx,
    external.map(({ id }) => id),
  );
  const unreachable = asked.find(({ id, reachable }) => !reachable && ids.includes(id));
  if (unreachable) throw cannotStop(unreachable.id);
  await recordAudit(
    tx,
    named.map(({ id, name, platform }) => ({
      operation: 'TASK',
      action: 'UNDEPLOY',
      subject: name,
      data: JSON.stringify({ executionId: id }),
      platform,
      createdBy: by,
    })),
  );
}

function cannotStop(id: number): MillraceError {
  return new MillraceError('TASK_EXECUTION_MISSING_EXTERNAL_ID', {
    kind: 'invalid',
    message: `Execution ${id} was not started by Millrace and has no external id, so it cannot be stopped.`,
    remedy: 'Stop its process where it runs.',
  });
}
