import {
  addSkippedItems,
  type BatchStatus,
  confirmJobAlive,
  findHalfDoneJob,
  findStepExecutionsOfInstance,
  type JobExecution,
  type NewStep,
  publishBatchEvents,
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
  ) {}

  startJob(start: Start): Promise<JobExecution> {
    const { taskExecutionId, session } = this;
    const { livenessLock } = session;
    return session.once((db) => startJobExecution(db, { ...start, taskExecutionId, livenessLock }));
  }

  findHalfDone(instance: Start, ignoring: string[]): Promise<JobExecution | undefined> {
    return this.session.repeatable((db) => findHalfDoneJob(db, instance, ignoring));
  }

  stepsOfInstance(instanceId: number): Promise<StepExecution[]> {
    return this.session.repeatable((db) => findStepExecutionsOfInstance(db, instanceId));
  }

  async startStep(step: NewStep): Promise<StepExecution> {
    const [started] = await this.session.once((db) => startStepExecutions(db, [step]));
    return started as StepExecution;
  }

  save(jobExecutionId: number, { job, steps, skipped, events }: Changes): Promise<BatchStatus> {
    return this.session.atomically((db) => [
      confirmJobAlive(db, jobExecutionId),
      ...(job ? [updateJobExecutions(db, [job])] : []),
      ...(steps.length > 0 ? [updateStepExecutions(db, steps)] : []),
      addSkippedItems(db, skipped),
      publishBatchEvents(db, events),
    ]);
  }
}
