import { prepared, type Queryable } from './queries.js';

const ofJobs = (condition: string): string => `
  SELECT e.name FROM millrace.job_execution j JOIN millrace.task_job USING (job_execution_id)
  JOIN millrace.execution e ON e.id = task_execution_id WHERE ${condition}`;

const lookUp = (
  type: string,
  names: string,
): ReturnType<typeof prepared<{ name: string | null }>> =>
  prepared(
    `SELECT DISTINCT found.name FROM unnest($1::${type}[]) AS key LEFT JOIN LATERAL (${names}) found ON true`,
  );

const LOOK_UPS = {
  execution: lookUp('bigint', 'SELECT name FROM millrace.execution WHERE id = key'),
  externalId: lookUp('text', 'SELECT name FROM millrace.execution WHERE external_id = key'),
  job: lookUp('bigint', ofJobs('j.job_execution_id = key')),
  jobInstance: lookUp('bigint', ofJobs('j.job_instance_id = key')),
  schedule: lookUp('text', 'SELECT task_name AS name FROM millrace.schedule s WHERE s.name = key'),
};

/** The tasks that these things belong to, with a null if any of them does not exist. */
export async function taskNamesOf(
  db: Queryable,
  kind: keyof typeof LOOK_UPS,
  keys: (string | number)[],
): Promise<(string | null)[]> {
  return (await LOOK_UPS[kind](db, keys)).map(({ name }) => name);
}

/** Task name patterns, in which only `*` is special, for `LIKE ANY`. Undefined where all tasks count. */
export function likePatterns(patterns: string[] | null | undefined): string[] | undefined {
  return patterns?.map((pattern) => pattern.replace(/[\\%_]/g, '\\$&').replaceAll('*', '%'));
}
