import {
  type BatchDestinations,
  jobEventPayload,
  type JobExecution,
  type JobParameter,
  type StepExecution,
} from '@millrace/batch-store';
import { describeError } from '@millrace/contracts';
import { describeFailure, invalid } from '../errors.js';
import { type StepHost, StepRun } from '../steps/step-run.js';
import type { Step } from '../steps/step.js';
import type { JobStore } from '../stores/job-store.js';
import type { PostgresJobStore } from '../stores/postgres-job-store.js';
import { checkFlow, transitionFor } from './flow.js';
import type { Job, JobResult, JobScope } from './job.js';
import { callAfterwards, callInOrder } from './listeners.js';
import { type ParameterSpecs, parameterValues, type ParameterValues } from './parameters.js';
import { Recorder } from './recorder.js';

export interface RunSettings {
  store: JobStore;
  destinations: BatchDestinations;
  /** This launch's own parameters, with their secrets. */
  given: JobParameter[];
  signal?: AbortSignal;
  /** Set if Millrace launched the job, and can therefore launch its workers. */
  manager?: PostgresJobStore;
}

interface Outcome {
  status: 'COMPLETED' | 'FAILED' | 'STOPPED';
  exitCode: string;
  exitMessage: string;
}

/** One execution of a job that the store has started, from its first step to its last row. */
export class JobRun implements StepHost {
  readonly recorder: Recorder;
  readonly scope: JobScope;
  /** The steps of the instance's earlier executions, oldest first. */
  earlierSteps: StepExecution[] = [];
  readonly steps: StepExecution[] = [];
  private readonly visited = new Set<Step>();

  constructor(
    readonly execution: JobExecution,
    readonly settings: RunSettings,
  ) {
    const { id, jobName, context } = execution;
    this.recorder = new Recorder(settings.store, id, settings.destinations);
    this.scope = { name: jobName, executionId: id, context, signal: this.recorder.signal };
  }

  async run<Specs extends ParameterSpecs>(job: Job<Specs>): Promise<JobResult> {
    const outcome = await this.recorder
      .heeding(this.settings.signal, () => this.runSteps(job))
      .catch((error) => ended('FAILED', describeFailure(error)));

    const now = new Date();
    const result = {
      ...this.execution,
      ...outcome,
      endTime: now,
      lastUpdated: now,
      steps: this.steps,
    };
    await callAfterwards(job.listeners ?? [], (listener) => listener.afterJob?.(result));
    this.recorder.job({ ...outcome, context: this.scope.context });
    this.recorder.event('job-execution', jobEventPayload(result, this.steps));
    await this.recorder.close();
    return result;
  }

  private async runSteps<Specs extends ParameterSpecs>(job: Job<Specs>): Promise<Outcome> {
    const { store, given } = this.settings;
    this.recorder.event('job-execution', jobEventPayload(this.execution, []));
    this.earlierSteps = await store.stepsOfInstance(this.execution.instanceId);
    await callInOrder(job.listeners ?? [], (listener) => listener.beforeJob?.(this.scope));
    return this.followFlow(await stepsOf(job, this.execution, given, this.scope));
  }

  private async followFlow(steps: Step[]): Promise<Outcome> {
    let exitCode = 'COMPLETED';
    for (let step = steps[0]; step;) {
      if (this.scope.signal.aborted)
        return ended('STOPPED', describeError(this.scope.signal.reason));
      const result = await this.runOrSkip(step);
      if (result.status === 'STOPPED') return ended('STOPPED', result.exitMessage);
      const ranNow = result.jobExecutionId === this.execution.id;
      const target = transitionFor(step, result.exitCode);
      const route = `Step "${step.name}" ended with ${result.exitCode}, which leads to ${target}.`;
      if (target === '$END') return ended('COMPLETED');
      if (target === '$FAIL') return ended('FAILED', `${route} ${result.exitMessage}`.trim());
      if (target === '$STOP' && ranNow) return ended('STOPPED', route);
      if (result.status === 'FAILED') {
        if (target === undefined) return ended('FAILED', result.exitMessage);
        // The failure has been dealt with, so a restart must not run this step again.
        result.status = 'ABANDONED';
        this.recorder.step({ id: result.id, status: result.status });
      }
      exitCode = result.status === 'COMPLETED' ? result.exitCode : 'COMPLETED';
      step = steps.find(({ name }) => name === target) ?? steps[steps.indexOf(step) + 1];
    }
    return { ...ended('COMPLETED'), exitCode };
  }

  private async runOrSkip(step: Step): Promise<StepExecution> {
    const all = [...this.earlierSteps, ...this.steps].filter((s) => s.stepName === step.name);
    // A flow that loops back to a step runs it afresh.
    const last = this.visited.has(step) ? undefined : all.at(-1);
    this.visited.add(step);
    if (last?.status === 'ABANDONED') return last;
    if (last?.status === 'COMPLETED' && !step.allowStartIfComplete) return last;
    if (all.length >= (step.startLimit ?? Infinity)) {
      const message = `Step "${step.name}" has reached its start limit of ${step.startLimit}.`;
      throw invalid('START_LIMIT_EXCEEDED', message, 'Raise startLimit, or start a new instance.');
    }
    await this.recorder.save();
    const context = last && last.status !== 'COMPLETED' ? last.context : StepRun.freshContext(step);
    const [execution] = (await this.settings.store.startSteps([
      { jobExecutionId: this.execution.id, stepName: step.name, context },
    ])) as [StepExecution];
    this.steps.push(execution);
    await new StepRun(execution, this).run(step);
    return execution;
  }
}

export async function stepsOf<Specs extends ParameterSpecs>(
  job: Job<Specs>,
  { parameters }: JobExecution,
  given: JobParameter[],
  scope: JobScope,
): Promise<Step[]> {
  const values = parameterValues(job.parameters ?? {}, parameters, given);
  const steps = Array.isArray(job.steps)
    ? job.steps
    : await job.steps(values as ParameterValues<Specs>, scope);
  checkFlow(steps);
  return steps;
}

function ended(status: Outcome['status'], exitMessage = ''): Outcome {
  return { status, exitCode: status, exitMessage };
}
