import { endDeadJobs, type JobRecord, readJobRecords } from '@millrace/batch-store';
import { MillraceError } from '@millrace/contracts';
import type { Queryable } from '@millrace/store';

/** A job whose process has died is never shown as running. */
export async function findJob(db: Queryable, id: number): Promise<JobRecord> {
  await endDeadJobs(db);
  const [job] = await readJobRecords(db, [id]);
  if (job) return job;
  throw notFound('NO_SUCH_JOB_EXECUTION', `There is no job execution with id ${id}.`);
}

export function notFound(code: string, message: string): MillraceError {
  const remedy = 'See the recorded jobs with "millrace job execution list".';
  return new MillraceError(code, { kind: 'not-found', message, remedy });
}
