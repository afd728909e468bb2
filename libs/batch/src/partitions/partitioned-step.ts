import { availableParallelism } from 'node:os';
import {
  type NewStep,
  NO_COUNTS,
  type StepCounts,
  type StepExecution,
} from '@millrace/batch-store';
import { LONGEST_TIMER_MS, MillraceError } from '@millrace/contracts';
import { invalid, requireWholeNumber } from '../errors.js';
import { JobRun } from '../jobs/job-run.js';
import { STOPPED_ON_REQUEST } from '../jobs/recorder.js';
import { StepRun, StepStopped } from '../steps/step-run.js';
import type { Step } from '../steps/step.js';
import {
  latestOfEach,
  PARTITION,
  type Partition,
  type PartitionedStepOptions,
  partitionOf,
} from './partition.js';

const MOST_PARTITIONS = 10_000;

/**
 * A step that splits its work into partitions and runs a step for each: in workers that Millrace
 * launches, or in this process if the job runs by itself.
 */
export function partitionedStep<Value>(options: PartitionedStepOptions<Value>): Step {
  const { name, on, startLimit, allowStartIfComplete, listeners } = options;
  for (const option of ['gridSize', 'maxWorkers', 'timeoutMs', 'startTimeoutMs'] as const) {
    requireWholeNumber(option, options[option] ?? 1, 1);
  }
  requireFewEnough(options.gridSize ?? 1);
  return {
    ...{ name, on, startLimit, allowStartIfComplete, listeners },
    type: 'Partition Step',
    workerFor: (value, partitionName) => options.worker(value as Value, partitionName),
    async execute(run) {
      if (run.job instanceof JobRun) return manage(options, run, run.job);
      throw invalid(
        'INVALID_JOB',
        `Step "${name}" is a worker, so it cannot be partitioned again.`,
      );
    },
  };
}

async function manage<Value>(
  options: PartitionedStepOptions<Value>,
  run: StepRun,
  job: JobRun,
): Promise<void> {
  const { store, manager } = job.settings;
  const unfinished = await unfinishedPartitions(options, run, job);
  if (unfinished.length === 0) return;
  // Workers read the job's context from the store.
  job.recorder.job({ context: job.scope.context });
  await job.recorder.save();
  const waiting = await store.startSteps(unfinished);
  const firstId = waiting[0]?.id ?? 0;

  const { timeoutMs = Infinity } = options;
  const timeout = AbortSignal.timeout(Math.min(timeoutMs, LONGEST_TIMER_MS));
  const halt = AbortSignal.any([run.scope.signal, ...(timeoutMs < Infinity ? [timeout] : [])]);
  let steps: StepExecution[];
  try {
    if (manager) {
      const { ChildWorkers } = await import('./child-workers.js');
      await new ChildWorkers(options, job, manager).run(waiting, halt);
    } else await runInProcess(options, job, waiting, halt);
  } finally {
    steps = await collect(run, job, firstId);
  }

  const partitions = latestOfEach(steps);
  if (partitions.every(({ status }) => status === 'COMPLETED')) {
    const chosen = partitions.map(({ exitCode }) => exitCode).filter((c) => c !== 'COMPLETED');
    if (chosen.length > 0) run.scope.setExitCode(chosen.sort().at(-1) as string);
    return;
  }
  if (halt.aborted && halt.reason === timeout.reason) {
    const message = `The workers of step "${options.name}" did not finish within ${timeoutMs} ms.`;
    throw new MillraceError('PARTITION_TIMEOUT', { kind: 'unprocessable', message });
  }
  throw outcomeOf(partitions, run.scope.signal);
}

async function unfinishedPartitions<Value>(
  options: PartitionedStepOptions<Value>,
  run: StepRun,
  job: JobRun,
): Promise<NewStep[]> {
  const earlier = latestOfEach(job.earlierSteps.filter((step) => belongsTo(run, step)));
  const partitions =
    earlier.length > 0
      ? earlier.filter(({ status }) => status !== 'COMPLETED')
      : await split(options, run);
  const common = { jobExecutionId: job.execution.id, status: 'STARTING' } as const;
  return partitions.map(({ stepName, context }) => ({ ...common, stepName, context }));
}

function belongsTo(manager: StepRun, step: StepExecution): boolean {
  return PARTITION in step.context && partitionOf(step).managerLineage === manager.lineage;
}

async function split<Value>(
  { partitioner, worker, gridSize = 1 }: PartitionedStepOptions<Value>,
  { scope, lineage: managerLineage }: StepRun,
): Promise<Pick<StepExecution, 'stepName' | 'context'>[]> {
  const values = await partitioner(gridSize, scope);
  const prefix = Array.isArray(values) ? 'partition' : '';
  const entries = Object.entries(values);
  requireFewEnough(entries.length);
  return entries.map(([key, value]) => {
    const name = prefix + key;
    const step = worker(value, name);
    const partition: Partition<Value> = {
      ...{ name, value, workerStep: step.name },
      ...{ managerStep: scope.name, managerLineage },
    };
    const context = { ...StepRun.freshContext(step), [PARTITION]: partition };
    return { stepName: `${step.name}:${name}`, context };
  });
}

function requireFewEnough(count: number): void {
  if (count <= MOST_PARTITIONS) return;
  throw invalid('INVALID_JOB', `A step may have ${MOST_PARTITIONS} partitions, not ${count}.`);
}

async function runInProcess<Value>(
  { worker, maxWorkers = availableParallelism() }: PartitionedStepOptions<Value>,
  { recorder, scope: job, earlierSteps }: JobRun,
  waiting: StepExecution[],
  signal: AbortSignal,
): Promise<void> {
  const queue = waiting.values();
  const work = async (): Promise<void> => {
    for (const execution of queue) {
      if (signal.aborted) return;
      const { name, value } = partitionOf<Value>(execution);
      const step = worker(value, name);
      const scope = { ...job, context: structuredClone(job.context), signal };
      recorder.step({ id: execution.id, status: 'STARTED' });
      const started = { ...execution, status: 'STARTED', startTime: new Date() } as const;
      await new StepRun(started, { recorder, scope, earlierSteps, isWorker: true }).run(step);
    }
  };
  const workers = Array.from({ length: Math.min(maxWorkers, waiting.length) }, work);
  // The step must not end, even by an error, while a partition is running.
  await Promise.allSettled(workers);
  await Promise.all(workers);
}

/** Ends the partitions that never began, and adds all of them to the manager's counts and the job. */
async function collect(run: StepRun, job: JobRun, firstId: number): Promise<StepExecution[]> {
  await job.recorder.save();
  const all = await job.settings.store.stepsOfInstance(job.execution.instanceId);
  const steps = all.filter((step) => step.id >= firstId && belongsTo(run, step));
  for (const step of steps) {
    if (step.status === 'STARTING') {
      const exitMessage = "Its manager's step ended before it began.";
      const ending = { status: 'STOPPED', exitCode: 'STOPPED', exitMessage } as const;
      job.recorder.step({ id: step.id, ...ending });
      Object.assign(step, ending);
    }
    for (const counter of Object.keys(NO_COUNTS) as (keyof StepCounts)[]) {
      run.counts[counter] += step[counter];
    }
    job.steps.push(step);
  }
  return steps;
}

/** Why a step with unfinished partitions has not completed. A failure outranks a stop. */
function outcomeOf(partitions: StepExecution[], stop: AbortSignal): unknown {
  const stopped = partitions.filter(({ status }) => status === 'STOPPED');
  const failed = partitions.filter(({ status }) => status !== 'COMPLETED' && status !== 'STOPPED');
  const describe = ([first, ...others]: StepExecution[], fate: string): string =>
    `${others.length + 1} of ${partitions.length} partitions ${fate}. ${first?.stepName}: ${first?.exitMessage}`;
  if (failed.length > 0) {
    const message = describe(failed, 'failed');
    return new MillraceError('PARTITION_FAILED', { kind: 'unprocessable', message });
  }
  return stop.aborted
    ? stop.reason
    : new StepStopped(`${STOPPED_ON_REQUEST} ${describe(stopped, 'stopped')}`);
}
