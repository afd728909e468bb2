import {
  batchDestinations,
  endOwnTaskExecution,
  findJobExecutionsOfTasks,
  findStepExecutions,
  getJobExecution,
  type JobExecution,
  type JobParameter,
  type Queryable,
  requirePublishable,
  skipCount,
  startOwnTaskExecution,
  type StepExecution,
} from '@millrace/batch-store';
import { MASK, maskArguments } from '@millrace/contracts';
import { currentTask, type Task } from '@millrace/task';
import { describeFailure } from '../errors.js';
import type { Job, JobResult } from '../jobs/job.js';
import { launchJob } from '../jobs/launch-job.js';
import {
  optionsOf,
  type ParameterInput,
  parametersFromValues,
  type ParameterSpecs,
} from '../jobs/parameters.js';
import { STOPPED_ON_REQUEST } from '../jobs/recorder.js';
import { assignmentOf, runWorker } from '../partitions/worker.js';
import { PostgresJobStore } from '../stores/postgres-job-store.js';
import { StoreSession } from '../stores/store-session.js';
import { givenParameters } from './command-line.js';
import { storeUrl } from './database-urls.js';

const EXIT_FAILED = 1;
const EXIT_STOPPED = 143;

/**
 * Runs a job as this program's work, under Millrace or by itself, with the parameters of the command
 * line and then those given here. Unless the job completes, the reason is printed and the process's
 * exit code is set. The result is null if the job was refused or could not be recorded, and in a
 * worker, which runs one partition in place of the job.
 */
export async function runJob<Specs extends ParameterSpecs>(
  job: Job<Specs>,
  parameters: ParameterInput<Specs> = {},
): Promise<JobResult | null> {
  const task = currentTask();
  let session: StoreSession | undefined;
  try {
    const given = [
      ...givenParameters(job.parameters ?? {}, task.properties, task.args),
      ...parametersFromValues(parameters),
    ];
    session = await StoreSession.open(storeUrl());
    const assignment = assignmentOf(task);
    if (assignment) {
      const step = await runWorker(job, { assignment, given, task, session });
      if (step) reportStep(step);
      if (step) reportFailure(step);
      return null;
    }
    const result = await (task.executionId === null
      ? runAsOwnTask(job, given, task, session)
      : runInTask(job, given, task, session, task.executionId));
    report(result, task);
    return result;
  } catch (error) {
    console.error(describeFailure(error));
    process.exitCode = EXIT_FAILED;
    return null;
  } finally {
    await session?.close();
  }
}

async function runAsOwnTask<Specs extends ParameterSpecs>(
  job: Job<Specs>,
  given: JobParameter[],
  task: Task,
  session: StoreSession,
): Promise<JobResult> {
  const name = task.properties['spring.cloud.task.name'] ?? job.name;
  const args = withoutSecretValues(task.args, job.parameters ?? {}, given);
  const id = await session.once((db) => startOwnTaskExecution(db, name, args));
  let ending: Parameters<typeof endOwnTaskExecution>[2];
  try {
    const result = await runInTask(job, given, task, session, id);
    const errorMessage = result.exitMessage || undefined;
    ending = { exitCode: exitCodeOf(result), exitMessage: ownExitCode(result), errorMessage };
    await session.repeatable((db) => endOwnTaskExecution(db, id, ending));
    return result;
  } catch (error) {
    ending = { exitCode: EXIT_FAILED, errorMessage: describeFailure(error) };
    await session.repeatable((db) => endOwnTaskExecution(db, id, ending));
    throw error;
  }
}

function withoutSecretValues(
  args: readonly string[],
  specs: ParameterSpecs,
  given: JobParameter[],
): string[] {
  const secrets = given.filter(
    ({ name, value }) => value && optionsOf(specs[name] ?? 'string').type === 'secret',
  );
  const hide = (text: string, { value }: JobParameter): string => text.replaceAll(value, MASK);
  return maskArguments(args.map((argument) => secrets.reduce(hide, argument)));
}

async function runInTask<Specs extends ParameterSpecs>(
  job: Job<Specs>,
  given: JobParameter[],
  task: Task,
  session: StoreSession,
  taskExecutionId: number,
): Promise<JobResult> {
  const destinations = batchDestinations(task.properties);
  const store = new PostgresJobStore(session, taskExecutionId, destinations);
  await session.repeatable((db) => requirePublishable(db, destinations));
  const own =
    task.attempt > 1
      ? await session.repeatable((db) => findJobExecutionsOfTasks(db, [taskExecutionId]))
      : [];
  const retried = own.findLast(({ jobName }) => jobName === job.name);
  // A retry must not repeat a job that completed just before its process died, nor undo a stop.
  if (retried?.status === 'COMPLETED' || retried?.exitMessage.startsWith(STOPPED_ON_REQUEST)) {
    const steps = await session.repeatable((db) => findStepExecutions(db, [retried.id]));
    return { ...retried, steps };
  }
  const restarted = retried ?? (await session.repeatable((db) => findRestarted(db, job.name)));
  const manager = task.executionId === null ? undefined : store;
  return launchJob(job, { store, destinations, given, signal: task.signal, manager }, restarted);
}

async function findRestarted(db: Queryable, jobName: string): Promise<JobExecution | undefined> {
  const id = process.env.MILLRACE_RESTART_JOB_EXECUTION_ID;
  const restarted = id ? await getJobExecution(db, Number(id)) : undefined;
  return restarted?.jobName === jobName ? restarted : undefined;
}

function exitCodeOf({ status }: JobResult | StepExecution): number {
  if (status === 'COMPLETED') return 0;
  return status === 'STOPPED' ? EXIT_STOPPED : EXIT_FAILED;
}

/** Composed tasks branch on a task's exit message, so only an exit code that the job chose is one. */
function ownExitCode({ status, exitCode }: JobResult): string | undefined {
  return exitCode === status ? undefined : exitCode;
}

function report(result: JobResult, task: Task): void {
  result.steps.forEach(reportStep);
  console.log(`Job ${result.jobName}, execution ${result.id}: ${result.status}`);
  task.setOutput('job-execution-id', result.id);
  const exitMessage = ownExitCode(result);
  if (exitMessage) task.setExitMessage(exitMessage);
  reportFailure(result);
}

function reportStep(step: StepExecution): void {
  console.log(
    `Step ${step.stepName}: ${step.exitCode}, read ${step.readCount}, written ${step.writeCount}, ` +
      `filtered ${step.filterCount}, skipped ${skipCount(step)}`,
  );
}

function reportFailure(result: JobResult | StepExecution): void {
  if (result.status === 'COMPLETED') return;
  console.error(result.exitMessage);
  process.exitCode = exitCodeOf(result);
}
