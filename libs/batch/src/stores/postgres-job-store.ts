import {
  addSkippedItems,
  arrangeClosingEvents,
  type BatchDestinations,
  type BatchStatus,
  confirmJobAlive,
  findHalfDoneJob,
  findStepExecutionsOfInstance,
  type JobExecution,
  type NewStep,
  publishBatchEvents,
  type Queryable,
  startJobExecution,
  startStepExecutions,
  type StepExecution,
  updateJobExecutions,
  updateStepExecutions,
} from '@millrace/batch-store';
import type { Changes, JobStore, Start } from './job-store.js';
import type { StoreSession } from './store-session.js';

export class PostgresJobStore implements JobStore {
  constructor(
    readonly session: StoreSession,
    readonly taskExecutionId: number,
    readonly destinations: BatchDestinations,
  ) {}

  startJob(start: Start): Promise<JobExecution> {
    const { taskExecutionId, session } = this;
    const { livenessLock } = session;
    return session.once(async (db) => {
      const job = await startJobExecution(db, { ...start, taskExecutionId, livenessLock });
      await arrangeClosingEvents(db, job, this.destinations);
      return job;
    });
  }

  findHalfDone(instance: Start, ignoring: string[]): Promise<JobExecution | undefined> {
    return this.session.repeatable((db) => findHalfDoneJob(db, instance, ignoring));
  }

  stepsOfInstance(instanceId: number): Promise<StepExecution[]> {
    return this.session.repeatable((db) => findStepExecutionsOfInstance(db, instanceId));
  }

  startSteps(steps: NewStep[]): Promise<StepExecution[]> {
    return this.session.once((db) => startStepExecutions(db, steps));
  }

  save(jobExecutionId: number, changes: Changes): Promise<BatchStatus> {
    return this.session.atomically((db) => [
      confirmJobAlive(db, jobExecutionId),
      ...sendChanges(db, changes),
    ]);
  }
}

export function sendChanges(db: Queryable, changes: Changes): Promise<unknown>[] {
  const { job, steps, skipped, events } = changes;
  return [
    ...(job ? [updateJobExecutions(db, [job])] : []),
    ...(steps.length > 0 ? [updateStepExecutions(db, steps)] : []),
    addSkippedItems(db, skipped),
    publishBatchEvents(db, events),
  ];
}
