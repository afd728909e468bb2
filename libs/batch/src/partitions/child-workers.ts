import {
  endRunningStep,
  findStepExecutionsOfInstance,
  stepEventPayload,
  type StepExecution,
} from '@millrace/batch-store';
import { MillraceClient } from '@millrace/client';
import { isFinal, type WorkerRequest, type WorkerState } from '@millrace/contracts';
import type { JobRun } from '../jobs/job-run.js';
import type { PostgresJobStore } from '../stores/postgres-job-store.js';
import { type PartitionedStepOptions, partitionOf } from './partition.js';

const WORKERS_TO_A_REQUEST = 100;
const START_TIMEOUT_MS = 45_000;
/** A worker's end wakes the manager at once. This is only how often it looks for one that hangs. */
const WATCH_SECONDS = 5;

/** Runs partitions in child executions of the manager's task. */
export class ChildWorkers<Value> {
  private readonly api = new MillraceClient({ token: process.env.MILLRACE_TASK_TOKEN }).workers;
  /** The partitions' first step executions, by their worker's execution id. */
  private readonly launched = new Map<number, StepExecution>();
  private readonly notYetChecked = new Set<number>();

  constructor(
    private readonly options: PartitionedStepOptions<Value>,
    private readonly job: JobRun,
    private readonly store: PostgresJobStore,
  ) {}

  /** Ends only when no worker is left, and the manager has its slot again or is being stopped. */
  async run(partitions: StepExecution[], halt: AbortSignal): Promise<void> {
    const { maxWorkers = Infinity } = this.options;
    const waiting = [...partitions];
    try {
      while (!halt.aborted && waiting.length + this.launched.size > 0) {
        const room = Math.min(maxWorkers - this.launched.size, WORKERS_TO_A_REQUEST);
        const next = waiting.splice(0, room);
        await (next.length > 0 ? this.launch(next) : unlessAborted(halt, this.watch(halt)));
      }
    } finally {
      const left = [...this.launched.keys()];
      while (left.length > 0) await this.api.stop(left.splice(0, WORKERS_TO_A_REQUEST));
      while (this.launched.size > 0) await this.watch();
      const { signal } = this.job.scope;
      await unlessAborted(signal, this.api.reclaimSlot(this.store.taskExecutionId, { signal }));
    }
  }

  private async launch(partitions: StepExecution[]): Promise<void> {
    const { args, env, applicationName, deploymentProperties, defaultArgsAsEnv } = this.options;
    const workers: WorkerRequest[] = [];
    for (const step of partitions) {
      const { name, value, workerStep } = partitionOf<Value>(step);
      workers.push({
        ...{ stepExecutionId: step.id, stepName: workerStep, partitionName: name },
        args: await args?.(value, name),
        env: await env?.(value, name),
      });
    }
    const { id: jobExecutionId, jobName } = this.job.execution;
    const ids = await this.api.launch(this.store.taskExecutionId, {
      ...{ jobExecutionId, jobName, workers },
      ...{ applicationName, deploymentProperties, defaultArgsAsEnv },
    });
    ids.forEach((id, index) => {
      this.launched.set(id, partitions[index] as StepExecution);
      this.notYetChecked.add(id);
    });
  }

  private async watch(signal?: AbortSignal): Promise<void> {
    const { startTimeoutMs = START_TIMEOUT_MS } = this.options;
    const workerIds = [...this.launched.keys()];
    const wait = Math.min(WATCH_SECONDS, startTimeoutMs / 1000);
    const found = await this.api.watch(this.store.taskExecutionId, { workerIds, wait }, { signal });
    const workers = new Map(found.map((worker) => [worker.executionId, worker]));
    for (const [id, step] of this.launched) {
      const worker = workers.get(id);
      if (!worker || isFinal(worker.state)) {
        await this.end(
          step,
          worker?.state === 'stopped' ? 'STOPPED' : 'FAILED',
          fateOf(id, worker),
        );
        this.launched.delete(id);
      } else if (worker.activeMs > startTimeoutMs && this.notYetChecked.delete(id)) {
        if ((await this.latest(step)).status !== 'STARTING') continue;
        const why = `Its worker, execution ${id}, did not begin it within ${startTimeoutMs} ms (startTimeoutMs).`;
        await this.end(step, 'FAILED', why);
        await this.api.stop([id]);
      }
    }
  }

  /** Records the end of a partition, unless its worker has. */
  private async end(
    step: StepExecution,
    status: 'FAILED' | 'STOPPED',
    exitMessage: string,
  ): Promise<void> {
    const ending = { ...step, status, exitMessage };
    if (!(await this.store.session.repeatable((db) => endRunningStep(db, ending)))) return;
    this.job.recorder.event('step-execution', stepEventPayload(await this.latest(step)));
  }

  private async latest(step: StepExecution): Promise<StepExecution> {
    const executions = await this.store.session.repeatable((db) =>
      findStepExecutionsOfInstance(db, this.job.execution.instanceId, step.stepName),
    );
    return executions.at(-1) ?? step;
  }
}

function fateOf(id: number, worker: WorkerState | undefined): string {
  const reason = worker ? (worker.reason ?? 'The task exited with code 0.') : 'It was removed.';
  return `Its worker, execution ${id}, ended without finishing it. ${reason}`;
}

async function unlessAborted(signal: AbortSignal, work: Promise<void>): Promise<void> {
  await work.catch((error: unknown) => {
    if (error !== signal.reason) throw error;
  });
}
