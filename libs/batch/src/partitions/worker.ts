import {
  batchDestinations,
  confirmPartitionAlive,
  endRunningStep,
  findStepExecutions,
  findStepExecutionsOfInstance,
  getJobExecution,
  holdRunningJob,
  type JobExecution,
  type JobParameter,
  type Queryable,
  startStepExecutions,
  type StepExecution,
  updateStepExecutions,
} from '@millrace/batch-store';
import type { Task } from '@millrace/task';
import { invalid } from '../errors.js';
import { stepsOf } from '../jobs/job-run.js';
import type { Job } from '../jobs/job.js';
import type { ParameterSpecs } from '../jobs/parameters.js';
import { Recorder } from '../jobs/recorder.js';
import { StepRun } from '../steps/step-run.js';
import type { Step } from '../steps/step.js';
import type { Changes } from '../stores/job-store.js';
import { sendChanges } from '../stores/postgres-job-store.js';
import type { StoreSession } from '../stores/store-session.js';
import { PARTITION, partitionOf } from './partition.js';

export interface Assignment {
  jobExecutionId: number;
  stepExecutionId: number;
}

/** The partition that this process was launched for, if it is a worker. */
export function assignmentOf({ properties }: Task): Assignment | undefined {
  const told = (name: string): string | undefined =>
    properties[`spring.cloud.task.${name}-execution-id`] ??
    process.env[`SPRING_CLOUD_TASK_${name.toUpperCase()}_EXECUTION_ID`];
  if (told('step') === undefined) return undefined;
  const [jobExecutionId, stepExecutionId] = [Number(told('job')), Number(told('step'))];
  if ([jobExecutionId, stepExecutionId].every(Number.isSafeInteger))
    return { jobExecutionId, stepExecutionId };
  throw invalid(
    'INVALID_PARTITION',
    'A worker needs numbers in spring.cloud.task.job-execution-id and spring.cloud.task.step-execution-id.',
  );
}

interface WorkerSettings {
  assignment: Assignment;
  given: JobParameter[];
  task: Task;
  session: StoreSession;
}

/** Runs one partition. It does nothing if that belongs to another of the program's jobs. */
export async function runWorker<Specs extends ParameterSpecs>(
  job: Job<Specs>,
  { assignment, given, task, session }: WorkerSettings,
): Promise<StepExecution | undefined> {
  const execution = await session.repeatable((db) =>
    getJobExecution(db, assignment.jobExecutionId),
  );
  if (execution.jobName !== job.name) return undefined;
  const assigned = await session.repeatable((db) => findAssigned(db, assignment));
  await session.repeatable((db) => outwaitPredecessor(db, assigned));
  const { step, earlierSteps } = await session.transaction((db) =>
    takePartition(db, execution, assigned, task.attempt),
  );
  if (step.status === 'COMPLETED') return step;

  const save = (_: number, changes: Changes): ReturnType<typeof confirmPartitionAlive> =>
    session.atomically((db) => [confirmPartitionAlive(db, step.id), ...sendChanges(db, changes)]);
  const recorder = new Recorder({ save }, execution.id, batchDestinations(task.properties));
  const { id: executionId, context } = execution;
  const scope = { name: job.name, executionId, context, signal: recorder.signal };
  // A step that cannot be built is recorded like any other failure of the partition.
  const worker = await stepsOf(job, execution, given, scope)
    .then((steps) => workerStep(steps, step))
    .catch((error: Error) => failingStep(step.stepName, error));
  const run = new StepRun(step, { recorder, scope, earlierSteps, isWorker: true });
  await recorder
    .heeding(task.signal, () => run.run(worker))
    .finally(() => recorder.stopHeartbeat());
  return step;
}

async function findAssigned(db: Queryable, assignment: Assignment): Promise<StepExecution> {
  const { jobExecutionId, stepExecutionId } = assignment;
  const [step] = await findStepExecutions(db, [jobExecutionId], stepExecutionId);
  if (step && PARTITION in step.context) return step;
  const message = `Job execution ${jobExecutionId} has no partition with the id ${stepExecutionId}.`;
  throw invalid('INVALID_PARTITION', message);
}

/** A worker of a manager that died may still be in its last chunk. The lock ends with its session. */
async function outwaitPredecessor(db: Queryable, step: StepExecution): Promise<void> {
  const { managerLineage, name } = partitionOf(step);
  const text = 'SELECT pg_advisory_lock(hashtextextended($1, 0))';
  await db.query({ text, values: [`${managerLineage} ${name}`] });
}

/** A later attempt gets a step execution of its own, whose higher id fences out the earlier one. */
async function takePartition(
  db: Queryable,
  job: JobExecution,
  { id, jobExecutionId, stepName }: StepExecution,
  attempt: number,
): Promise<{ step: StepExecution; earlierSteps: StepExecution[] }> {
  const [isRunning, earlierSteps] = await Promise.all([
    holdRunningJob(db, job.id),
    findStepExecutionsOfInstance(db, job.instanceId, stepName),
  ]);
  const last = earlierSteps.at(-1) as StepExecution;
  const isUntouched = last.id === id && last.status === 'STARTING';
  if (!isRunning || !(isUntouched || attempt > 1)) {
    throw invalid(
      'INVALID_PARTITION',
      `The partition ${stepName} of job execution ${job.id} is no longer waiting for a worker.`,
      'To run the unfinished partitions of a job, use "millrace job execution restart".',
    );
  }
  if (last.status === 'COMPLETED') return { step: last, earlierSteps };
  if (isUntouched) {
    await Promise.all([
      confirmPartitionAlive(db, id),
      updateStepExecutions(db, [{ id, status: 'STARTED' }]),
    ]);
    return { step: { ...last, status: 'STARTED', startTime: new Date() }, earlierSteps };
  }
  const exitMessage = `Attempt ${attempt - 1} of its worker ended without finishing it.`;
  await endRunningStep(db, { jobExecutionId, stepName, status: 'FAILED', exitMessage });
  const [step] = await startStepExecutions(db, [
    { jobExecutionId, stepName, context: last.context },
  ]);
  return { step: step as StepExecution, earlierSteps };
}

function workerStep(steps: Step[], execution: StepExecution): Step {
  const { managerStep, name, value } = partitionOf(execution);
  const step = steps.find((each) => each.name === managerStep)?.workerFor?.(value, name);
  if (step) return step;
  throw invalid(
    'INVALID_JOB',
    `In its worker, the job has no partitioned step "${managerStep}".`,
    'Build the same steps in every process that is given the same parameters.',
  );
}

function failingStep(name: string, error: Error): Step {
  return { name, type: 'Tasklet Step', execute: () => Promise.reject(error) };
}
