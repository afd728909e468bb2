import { randomUUID } from 'node:crypto';
import {
  type ExecutionContext,
  NO_COUNTS,
  type StepCounts,
  stepEventPayload,
  type StepExecution,
} from '@millrace/batch-store';
import { describeError } from '@millrace/contracts';
import { describeFailure } from '../errors.js';
import type { JobScope } from '../jobs/job.js';
import { callAfterwards, callInOrder } from '../jobs/listeners.js';
import type { Recorder } from '../jobs/recorder.js';
import type { Step, StepScope } from './step.js';

const LINEAGE = 'batch.lineage';

/** What a step runs in: a job, or a worker. */
export interface StepHost {
  readonly recorder: Recorder;
  readonly scope: JobScope;
  /** Earlier executions of steps in this instance, oldest first. */
  readonly earlierSteps: StepExecution[];
  /** Workers run side by side, so none of them saves the job's context. */
  readonly isWorker?: boolean;
}

/** Ends a step as STOPPED although its own job's signal has not fired. */
export class StepStopped extends Error {}

/** One step execution: what every kind of step records, around the work that is its own. */
export class StepRun {
  readonly counts: StepCounts = { ...NO_COUNTS };
  readonly scope: StepScope;
  private chosenExitCode: string | undefined;
  private readonly cleanUps: (() => Promise<void>)[] = [];

  constructor(
    readonly execution: StepExecution,
    readonly job: StepHost,
  ) {
    this.scope = {
      name: execution.stepName,
      executionId: execution.id,
      job: job.scope,
      context: structuredClone(execution.context),
      counts: this.counts,
      signal: job.scope.signal,
      setExitCode: (exitCode) => (this.chosenExitCode = exitCode),
    };
  }

  static freshContext(step: Step): ExecutionContext {
    return { 'batch.stepType': step.type, [LINEAGE]: randomUUID() };
  }

  /** Shared by this execution and those that it resumes or that resume it, and by nothing else. */
  get lineage(): string {
    return this.execution.context[LINEAGE] as string;
  }

  /** A copy of the live context, as a restart would find it. */
  snapshot(): ExecutionContext {
    return JSON.parse(JSON.stringify(this.scope.context)) as ExecutionContext;
  }

  /** Puts the live context back to what a checkpoint holds. */
  restore(context: ExecutionContext): void {
    for (const key of Object.keys(this.scope.context))
      Reflect.deleteProperty(this.scope.context, key);
    Object.assign(this.scope.context, structuredClone(context));
  }

  /** Hands the counts and a context to the recorder, for its next save. */
  record(context: ExecutionContext): void {
    this.execution.context = context;
    this.job.recorder.step({ id: this.execution.id, ...this.counts, context });
  }

  /** Runs after the step's last row is saved, or could not be. */
  defer(cleanUp: () => Promise<void>): void {
    this.cleanUps.push(cleanUp);
  }

  async run(step: Step): Promise<void> {
    const { execution } = this;
    const { recorder } = this.job;
    try {
      recorder.event('step-execution', stepEventPayload(execution));
      const outcome = await this.execute(step);
      const now = new Date();
      const result = { ...execution, ...this.counts, ...outcome, endTime: now, lastUpdated: now };
      await callAfterwards(step.listeners ?? [], async (listener) => {
        const exitCode = await listener.afterStep?.(result, this.scope);
        if (typeof exitCode === 'string') result.exitCode = exitCode;
      });
      result.context = this.snapshot();
      recorder.step(result);
      if (!this.job.isWorker) recorder.job({ context: this.job.scope.context });
      recorder.event('step-execution', stepEventPayload(result));
      await recorder.save();
      Object.assign(execution, result);
    } finally {
      await callAfterwards(this.cleanUps, (cleanUp) => cleanUp());
    }
  }

  private async execute(
    step: Step,
  ): Promise<Pick<StepExecution, 'status' | 'exitCode' | 'exitMessage'>> {
    const { signal } = this.scope;
    try {
      await callInOrder(step.listeners ?? [], (listener) => listener.beforeStep?.(this.scope));
      await step.execute(this);
      return { status: 'COMPLETED', exitCode: this.chosenExitCode ?? 'COMPLETED', exitMessage: '' };
    } catch (error) {
      // Node's own functions wrap the reason in an AbortError.
      const stopped = signal.aborted && [error, (error as Error)?.cause].includes(signal.reason);
      const reason: unknown = stopped ? signal.reason : error;
      return stopped || error instanceof StepStopped
        ? { status: 'STOPPED', exitCode: 'STOPPED', exitMessage: describeError(reason) }
        : { status: 'FAILED', exitCode: 'FAILED', exitMessage: describeFailure(error) };
    }
  }
}
