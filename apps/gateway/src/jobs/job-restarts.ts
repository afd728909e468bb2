import {
  findInstanceExecutions,
  type JobRecord,
  refuseUnlessStartable,
} from '@millrace/batch-store';
import { notRestartable, restartRun } from '@millrace/composed';
import { type LaunchReceipt, RESTART_JOB_VARIABLE } from '@millrace/contracts';
import { LaunchRequestSchema, Text } from '@millrace/contracts/schemas';
import { type Caller, Launches, noSuchExecution, Planner } from '@millrace/launch';
import { Database, type ExecutionRecord, readExecutions } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { findJob } from './find-job.js';
import { restartArguments } from './restart-arguments.js';

/** The parameters of a request to restart. */
export const restarting = { from: Text.optional(), whenFull: LaunchRequestSchema.shape.whenFull };

interface RestartOptions {
  from?: string;
  whenFull?: 'queue' | 'refuse' | null;
  caller: Caller;
}

/** Restarts a composed task, a native batch job or a jar's job, each in its own way. */
@Injectable()
export class JobRestarts {
  constructor(
    private readonly database: Database,
    private readonly launches: Launches,
    private readonly planner: Planner,
  ) {}

  async ofExecution(id: number, options: RestartOptions): Promise<LaunchReceipt> {
    const execution = await this.execution(id);
    const { plan, jobExecutionIds } = execution;
    if (plan?.kind === 'graph') {
      const restart = { ...options, execution: { ...execution, plan } };
      const executionId = await restartRun(this.database, this.planner, restart);
      return { executionId, schemaTarget: 'boot2', duplicate: false, warnings: [] };
    }
    const lastJob = jobExecutionIds.at(-1);
    if (lastJob !== undefined) return this.ofJob(lastJob, options);
    throw notRestartable(
      `Execution ${id} is neither a composed task nor a batch job, so it has nothing to go on from.`,
      `Run it again with "millrace task execution relaunch ${id}".`,
    );
  }

  async ofJob(id: number, options: RestartOptions): Promise<LaunchReceipt> {
    const job = await findJob(this.database.pool, id);
    if (job.taskExecutionId === null)
      throw notRestartable(`Job execution ${id} was not run by a task.`);
    const execution = await this.execution(job.taskExecutionId);
    const isComposed = execution.plan?.kind === 'graph';
    if (options.from !== undefined && !isComposed)
      throw notRestartable(
        `Job execution ${id} is no composed task, so it has no labels to restart from.`,
      );
    if (options.from === undefined) await this.checkRestartable(job);
    if (isComposed) return this.ofExecution(execution.id, options);
    return this.relaunch(job, execution, options);
  }

  private async checkRestartable(job: JobRecord): Promise<void> {
    if (job.status !== 'FAILED' && job.status !== 'STOPPED') {
      throw notRestartable(
        `Job execution ${job.id} is ${job.status}, and only one that is FAILED or STOPPED can be restarted.`,
      );
    }
    const newestFirst = await findInstanceExecutions(this.database.pool, job.instanceId);
    refuseUnlessStartable(job, newestFirst.slice(0, 1));
  }

  private async relaunch(
    job: JobRecord,
    { id, name, plan, appArguments }: ExecutionRecord,
    { caller, whenFull }: RestartOptions,
  ): Promise<LaunchReceipt> {
    const request = { whenFull: whenFull ?? 'refuse' };
    if (job.generation === 'native') {
      if (!plan) {
        throw notRestartable(
          `Job execution ${job.id} was started from a command line, and not by Millrace.`,
          'Run that command again.',
        );
      }
      const env = { [RESTART_JOB_VARIABLE]: String(job.id) };
      return this.launches.repeat(id, { request, caller, env });
    }
    const args = restartArguments(plan?.args ?? appArguments ?? [], job);
    if (plan) return this.launches.repeat(id, { request: { ...request, args }, caller });
    // History from elsewhere has no plan, so the task's definition stands in for it.
    const order = { request: { ...request, name, args }, caller };
    if ((await this.launches.plan(order)).execution.kind === 'graph') {
      throw notRestartable(
        `Job execution ${job.id} was run by SCDF's composed task runner, whose runs Millrace cannot continue.`,
        `Launch ${name} anew, or launch its remaining steps one by one.`,
      );
    }
    return this.launches.launch(order);
  }

  private async execution(id: number): Promise<ExecutionRecord> {
    const [execution] = await readExecutions(this.database.pool, [id]);
    if (!execution) throw noSuchExecution(id);
    return execution;
  }
}
