import { isFinal, MillraceError } from '@millrace/contracts';
import {
  type Database,
  type Execution,
  findWithDescendants,
  lockExecutions,
  type Queryable,
  recordAudit,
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
  const named = ids.map((id) => stoppable(id, byId.get(id)));
  const at = new Date();
  await applyEvent(
    tx,
    family.filter(({ plan }) => plan !== null),
    () => ({ type: 'stop-requested', at }),
  );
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

function stoppable(id: number, execution: Execution | undefined): Execution {
  if (!execution) throw noSuchExecution(id);
  if (execution.plan || isFinal(execution.state)) return execution;
  throw new MillraceError('TASK_EXECUTION_MISSING_EXTERNAL_ID', {
    kind: 'invalid',
    message: `Execution ${id} was not started by Millrace, which therefore cannot stop it.`,
    remedy: 'Stop its process where it runs.',
  });
}
