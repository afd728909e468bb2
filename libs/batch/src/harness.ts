import { type BatchEvent, batchDestinations, type SkippedItem } from '@millrace/batch-store';
import type { Job, JobResult } from './jobs/job.js';
import { launchJob } from './jobs/launch-job.js';
import {
  type ParameterInput,
  parametersFromValues,
  type ParameterSpecs,
} from './jobs/parameters.js';
import { MemoryJobStore } from './stores/memory-job-store.js';

export interface HarnessResult extends JobResult {
  skipped: SkippedItem[];
  events: BatchEvent[];
}

export interface JobHarness<Specs extends ParameterSpecs> {
  /** Runs or restarts the instance that the parameters name. A refusal is thrown. */
  run(
    parameters?: ParameterInput<Specs>,
    options?: { /** Stops the job. */ signal?: AbortSignal },
  ): Promise<HarnessResult>;
}

/** Runs a job for a test, with its record in memory: no server and no store are needed. */
export function jobHarness<Specs extends ParameterSpecs>(
  job: Job<Specs>,
  { properties = {} }: { /** Event switches. */ properties?: Record<string, string> } = {},
): JobHarness<Specs> {
  const store = new MemoryJobStore();
  const destinations = batchDestinations(properties);
  return {
    async run(parameters = {}, { signal } = {}) {
      const given = parametersFromValues(parameters);
      const result = await launchJob(job, { store, destinations, given, signal });
      return { ...result, skipped: store.skipped.splice(0), events: store.events.splice(0) };
    },
  };
}
