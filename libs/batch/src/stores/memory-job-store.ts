import {
  type BatchEvent,
  type BatchStatus,
  type JobExecution,
  jobKey,
  type NewStep,
  NO_COUNTS,
  refuseUnlessStartable,
  RUN_ID,
  runIdOf,
  type SkippedItem,
  type StepExecution,
} from '@millrace/batch-store';
import type { Changes, JobStore, Start } from './job-store.js';

export class MemoryJobStore implements JobStore {
  readonly skipped: SkippedItem[] = [];
  readonly events: BatchEvent[] = [];
  private readonly jobs: JobExecution[] = [];
  private readonly steps: StepExecution[] = [];

  async startJob(start: Start): Promise<JobExecution> {
    const id = this.jobs.length + 1;
    const increment = start.increment && !start.parameters.some(({ name }) => name === RUN_ID);
    const parameters = increment ? [...start.parameters, runIdOf(id)] : start.parameters;
    const earlier = this.executionsOf({ ...start, parameters });
    refuseUnlessStartable(start, earlier);
    const job: JobExecution = {
      ...started(id, 'UNKNOWN', earlier.at(-1)?.context),
      ...{ jobName: start.jobName, parameters, version: 1, generation: 'native' },
      instanceId: earlier[0]?.instanceId ?? id,
      taskExecutionId: null,
      createTime: new Date(),
    };
    this.jobs.push(job);
    return structuredClone(job);
  }

  async findHalfDone(instance: Start, ignoring: string[]): Promise<JobExecution | undefined> {
    const finished = ({ instanceId }: JobExecution): boolean =>
      this.jobs.some((job) => job.instanceId === instanceId && job.status === 'COMPLETED');
    const committed = ({ id }: JobExecution): boolean =>
      this.steps.some((step) => step.jobExecutionId === id && step.commitCount > 0);
    return this.executionsOf(instance, ignoring).findLast(
      (job) => committed(job) && !finished(job),
    );
  }

  async stepsOfInstance(instanceId: number): Promise<StepExecution[]> {
    const ofInstance = (step: StepExecution): boolean =>
      this.jobs[step.jobExecutionId - 1]?.instanceId === instanceId;
    return structuredClone(this.steps.filter(ofInstance));
  }

  async startSteps(steps: NewStep[]): Promise<StepExecution[]> {
    return steps.map(({ context, ...given }) => {
      const common = started(this.steps.length + 1, 'EXECUTING', asStored(context ?? {}));
      const step = { ...common, ...NO_COUNTS, ...given };
      this.steps.push(step);
      return structuredClone(step);
    });
  }

  async save(jobExecutionId: number, changes: Changes): Promise<BatchStatus> {
    const { job, steps, skipped, events } = asStored(changes);
    Object.assign(this.jobs[jobExecutionId - 1] as JobExecution, job);
    for (const step of steps) Object.assign(this.steps[step.id - 1] as StepExecution, step);
    for (const item of skipped) this.skipped.push(item);
    for (const event of events) this.events.push(event);
    return 'STARTED';
  }

  private executionsOf(instance: Start, ignoring: string[] = []): JobExecution[] {
    const keyOf = ({ jobName, parameters }: Start): string =>
      jobName + jobKey(parameters.filter(({ name }) => !ignoring.includes(name)));
    return this.jobs.filter((job) => keyOf(job) === keyOf(instance));
  }
}

/** Through JSON, so that a context which the real store would change is changed here too. */
function asStored<T>(value: T): T {
  return JSON.parse(JSON.stringify(value)) as T;
}

function started(
  id: number,
  exitCode: string,
  context: JobExecution['context'] = {},
): Pick<JobExecution, keyof JobExecution & keyof StepExecution> {
  const now = new Date();
  const times = { startTime: now, endTime: null, lastUpdated: now };
  return { id, status: 'STARTED', exitCode, exitMessage: '', context, ...times };
}
