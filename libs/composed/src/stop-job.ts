import { type JobExecution, stopJobExecution } from '@millrace/batch-store';
import { applyEvent } from '@millrace/launch';
import {
  findGraphRun,
  findQueuedChildren,
  lockExecutions,
  type Queryable,
  signalGraph,
} from '@millrace/store';

/** Asks any job to stop. If it is a composed task's, the children that wait for a slot never start. */
export async function stopJob(tx: Queryable, jobExecutionId: number): Promise<JobExecution> {
  await lockExecutions(tx);
  const job = await stopJobExecution(tx, jobExecutionId);
  const run = await findGraphRun(tx, job.taskExecutionId ?? 0);
  if (run) {
    const waiting = await findQueuedChildren(tx, run.id);
    await applyEvent(tx, waiting, () => ({ type: 'stop-requested', at: new Date() }));
    await signalGraph(tx, run.id);
  }
  return job;
}
