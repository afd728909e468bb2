import { type BatchStatus, type JobRecord, readJobRecords } from '@millrace/batch-store';
import type { Page, PageRequest } from '@millrace/contracts';
import type { Database } from './database.js';
import { countRows, onPage, type Order, pageOfIds } from './long-list.js';
import { Conditions } from './queries.js';
import { coveredTasks } from './tallies/covered.js';
import { JOB_EXECUTIONS, JOB_INSTANCES } from './tallies/subjects.js';
import { countTallied } from './tallies/tallies.js';

export interface JobFilter {
  /** An SQL LIKE pattern. */
  name?: string;
  /** Patterns, as in a grant. They must cover each task that ran the job. */
  tasks?: string[] | null;
  status?: BatchStatus;
  jobInstanceId?: number;
  taskExecutionId?: number;
  /** Bounds on the start time. */
  fromDate?: Date;
  toDate?: Date;
}

type Paging = Omit<PageRequest, 'sort'>;

const NEWEST_FIRST: Order = [['position', 'DESC']];

function named(column: string, pattern: string | undefined): Conditions {
  // Only equality reads the index in order. Without an escape character, no pattern is malformed.
  const test = /[%_]/.test(pattern ?? '') ? `LIKE ? ESCAPE ''` : '= ?';
  return new Conditions().and(`${column} ${test}`, pattern);
}

export async function listJobExecutions(
  database: Database,
  request: JobFilter & Paging,
): Promise<Page<JobRecord>> {
  const { name, status, fromDate: from, toDate: to, jobInstanceId, taskExecutionId } = request;
  const tasks = request.tasks
    ? await coveredTasks(database.pool, JOB_EXECUTIONS, request.tasks)
    : undefined;
  const tallied = (): Conditions =>
    named('instance_name', name).and('status = ?', status).andAmong('tasks', tasks);
  const where = tallied()
    .and(`${JOB_EXECUTIONS.time('')} >= ?`, from)
    .and(`${JOB_EXECUTIONS.time('')} <= ?`, to)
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
      (jobInstanceId ?? taskExecutionId) === undefined
        ? countTallied(tx, JOB_EXECUTIONS, {
            where: tallied(),
            byName: (name ?? tasks) !== undefined,
            from,
            to,
          })
        : countRows(tx, sources, where),
  });
  return onPage(page, await readJobRecords(database.pool, page.items));
}

/** The ids of the instances whose name fits the pattern, the newest first. */
export async function listJobInstances(
  database: Database,
  { name, tasks, ...paging }: { name: string } & Pick<JobFilter, 'tasks'> & Paging,
): Promise<Page<number>> {
  const where = named('job_name', name).andAmong(
    'tasks',
    tasks ? await coveredTasks(database.pool, JOB_INSTANCES, tasks) : undefined,
  );
  return pageOfIds(database, paging, {
    sources: ['millrace.job_instance'],
    where,
    idColumn: 'job_instance_id',
    order: NEWEST_FIRST,
    count: (tx) => countTallied(tx, JOB_INSTANCES, { where, byName: true }),
  });
}
