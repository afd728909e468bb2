import { type JobExecution, type JobParameter, RUN_ID } from '@millrace/batch-store';
import { JobRun, type RunSettings } from './job-run.js';
import type { Job, JobResult } from './job.js';
import {
  completeParameters,
  fileVersions,
  type ParameterSpecs,
  withoutSecrets,
} from './parameters.js';

/** Runs the instance that the given parameters name, or else the instance of `restarted`. */
export async function launchJob<Specs extends ParameterSpecs>(
  job: Job<Specs>,
  settings: RunSettings,
  restarted?: JobExecution,
): Promise<JobResult> {
  const execution = await settings.store.startJob({
    jobName: job.name,
    parameters: restarted?.parameters ?? (await parametersToStore(job, settings)),
    increment: job.repeatable && !restarted,
    restartable: job.restartable,
  });
  return new JobRun(execution, settings).run(job);
}

async function parametersToStore<Specs extends ParameterSpecs>(
  { name: jobName, parameters: specs = {} as Specs, repeatable }: Job<Specs>,
  { store, given }: RunSettings,
): Promise<JobParameter[]> {
  const declared = { [RUN_ID]: { type: 'integer', optional: true }, ...specs } as const;
  const complete = completeParameters(declared, given);
  const parameters = withoutSecrets(specs, complete);
  const versions = await fileVersions(specs, complete);
  if (versions.length === 0 || repeatable) return [...parameters, ...versions];
  // A file that was edited halfway through a load must not pass for a new one and be loaded from
  // the top. It belongs to the unfinished instance, whose reader will refuse it.
  const names = versions.map(({ name }) => name);
  const halfDone = await store.findHalfDone({ jobName, parameters }, names);
  const kept = halfDone?.parameters.filter(({ name }) => names.includes(name));
  return [...parameters, ...(kept ?? versions)];
}
