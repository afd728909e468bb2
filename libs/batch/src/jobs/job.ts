import type { ExecutionContext, JobExecution, StepExecution } from '@millrace/batch-store';
import { invalid } from '../errors.js';
import type { Awaitable, Step } from '../steps/step.js';
import type { ParameterSpecs, ParameterValues } from './parameters.js';

export interface JobScope {
  readonly name: string;
  readonly executionId: number;
  /** Shared by the steps, saved after each of them, and handed to a restart. */
  readonly context: ExecutionContext;
  /** Fires when the job is asked to stop. */
  readonly signal: AbortSignal;
}

export interface JobResult extends JobExecution {
  /** The steps that ran in this execution. */
  steps: StepExecution[];
}

export interface JobListener {
  /** An error fails the job. */
  beforeJob?(job: JobScope): Awaitable<void>;
  /** Called on any outcome. An error is only logged. */
  afterJob?(result: JobResult): Awaitable<void>;
}

export interface Job<Specs extends ParameterSpecs = ParameterSpecs> {
  name: string;
  parameters?: Specs;
  /** They run in this order, unless a step's `on` says otherwise. */
  steps: Step[] | ((parameters: ParameterValues<Specs>, job: JobScope) => Awaitable<Step[]>);
  /** Makes every launch a new instance, by adding the next `run.id`. */
  repeatable?: boolean;
  /** False refuses to run a failed or stopped instance again. */
  restartable?: boolean;
  listeners?: JobListener[];
}

export function defineJob<const Specs extends ParameterSpecs = Record<never, never>>(
  job: Job<Specs>,
): Job<Specs> {
  if (!job.name) throw invalid('INVALID_JOB', 'A job needs a name.');
  return job;
}
