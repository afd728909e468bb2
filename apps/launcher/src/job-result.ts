import { relaxedValue } from '@millrace/launch';
import type { TaskExit } from '@millrace/platforms';
import { findUnsuccessfulJobs, type Queryable } from '@millrace/store';
import type { ProcessExecution } from './invocation/task-specs.js';

// Millrace cannot switch this on for jars: one without Spring Batch, or on Boot 4, fails to start.
const FAIL_ON_JOB_FAILURE = 'spring.cloud.task.batch.fail-on-job-failure';

/** A Boot jar exits with 0 although its job failed or was stopped, so the job's row has the last word. */
export async function withJobResult(
  exit: TaskExit,
  { id, plan }: ProcessExecution,
  db: Queryable,
): Promise<TaskExit> {
  if (!plan.app.bootVersion || exit.outcome !== 'exited' || exit.code !== 0) return exit;
  if (relaxedValue(plan.appProperties, FAIL_ON_JOB_FAILURE) === 'false') return exit;
  const jobs = await findUnsuccessfulJobs(db, id);
  const failed = jobs.find(({ status }) => status !== 'STOPPED');
  if (failed) {
    const resultProblem = `The job ${failed.name} was ${failed.status} when the task ended (job execution ${failed.id}).`;
    return { ...exit, resultProblem };
  }
  return jobs.length > 0 ? { ...exit, interruptedBy: exit.interruptedBy ?? 'stop' } : exit;
}
