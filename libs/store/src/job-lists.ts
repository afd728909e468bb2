import { type BatchStatus, type JobRecord, readJobRecords } from '@millrace/batch-store';
import type { Page, PageRequest } from '@millrace/contracts';
import type { Database } from './database.js';
import { countRows, onPage, type Order, pageOfIds } from './long-list.js';
import { Conditions } from './queries.js';
import { JOB_EXECUTIONS, JOB_INSTANCES } from './tallies/subjects.js';
import { countTallied } from './tallies/tallies.js';

export interface JobFilter {
  /** An SQL LIKE pattern. */
  name?: string;
  /** SQL LIKE patterns, one of which the job's task must match. */
  taskNames?: string[];
  status?: BatchStatus;
  jobInstanceId?: number;
  taskExecutionId?: number;
  /** Bounds on the start time. */
  fromDate?: Date;
  toDate?: Date;
}

type Paging = Omit<PageRequest, 'sort'>;

const NEWEST_FIRST: Order = [['position', 'DESC']];

const OF_TASKS = `job_execution_id IN (
  SELECT job_execution_id FROM millrace.task_job JOIN millrace.execution e ON e.id = task_execution_id
  WHERE e.name LIKE ANY(?))`;

function named(column: string, pattern: string | undefined): Conditions {
  // Only equality reads the index in order. Without an escape character, no pattern is malformed.
  const test = /[%_]/.test(pattern ?? '') ? `LIKE ? ESCAPE ''` : '= ?';
  return new Conditions().and(`${column} ${test}`, pattern);
}

export async function listJobExecutions(
  database: Database,
  request: JobFilter & Paging,
): Promise<Page<JobRecord>> {
  const {
    name,
    status,
    fromDate: from,
    toDate: to,
    taskNames,
    jobInstanceId,
    taskExecutionId,
  } = request;
  const byNameAndStatus = (): Conditions => named('instance_name', name).and('status = ?', status);
  const where = byNameAndStatus()
    .and(`${JOB_EXECUTIONS.time('')} >= ?`, from)
    .and(`${JOB_EXECUTIONS.time('')} <= ?`, to)
    .and(OF_TASKS, taskNames)
    .and('job_instance_id = ?', jobInstanceId)
    .and(
      'job_execution_id IN (SELECT job_execution_id FROM millrace.task_job WHERE task_execution_id = ?)',
      taskExecutionId,
    );
  const sources = ['millrace.job_execution'];
  const page = await pageOfIds(database, request, {
    sources,
    where,
    idColumn: 'job_execution_id',
    // Only the order of time can go straight to a period in the past.
    order: to ? [[JOB_EXECUTIONS.time(''), 'DESC'], ...NEWEST_FIRST] : NEWEST_FIRST,
    count: (tx) =>
      (taskNames ?? jobInstanceId ?? taskExecutionId) === undefined
        ? countTallied(tx, JOB_EXECUTIONS, {
            where: byNameAndStatus(),
            byName: name !== undefined,
            from,
            to,
          })
        : countRows(tx, sources, where),
  });
  return onPage(page, await readJobRecords(database.pool, page.items));
}

/** The ids of the instances whose name fits the pattern, the newest first. */
export function listJobInstances(
  database: Database,
  { name, taskNames, ...paging }: { name: string } & Pick<JobFilter, 'taskNames'> & Paging,
): Promise<Page<number>> {
  // An instance shows all its executions, so it counts only if none of them is another task's.
  const where = named('job_name', name).and(
    `job_instance_id IN (
       SELECT job_instance_id FROM millrace.job_execution GROUP BY 1 HAVING bool_and(${OF_TASKS}))`,
    taskNames,
  );
  const sources = ['millrace.job_instance'];
  return pageOfIds(database, paging, {
    sources,
    where,
    idColumn: 'job_instance_id',
    order: NEWEST_FIRST,
    count: (tx) =>
      taskNames
        ? countRows(tx, sources, where)
        : countTallied(tx, JOB_INSTANCES, { where, byName: true }),
  });
}
