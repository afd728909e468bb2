// Every list that grows with the history, with each of its filters and sorts.
import { elapsedMs, percentile } from '../bench.js';
import { BUSY_TASK } from './fill.js';

const SAMPLES = 20;
const BUDGET_MS = 500;

const daysAgo = (days: number): string => new Date(Date.now() - days * 86_400_000).toISOString();
const MONTH = `fromDate=${daysAgo(40)}&toDate=${daysAgo(10)}`;
const lists = (path: string, ...queries: string[]): string[] =>
  queries.map((query) => `GET ${path}?${query}`);
const sorts = (fields: string): string[] =>
  fields.split(' ').flatMap((field) => [`sort=${field},asc`, `sort=${field},desc`]);

/** What SCDF 2.7 can answer too. */
export const SHARED_LISTS = {
  executions: 'GET /tasks/executions?',
  'executions of a task': `GET /tasks/executions?name=${BUSY_TASK}`,
  'executions by id': 'GET /tasks/executions?sort=TASK_EXECUTION_ID,desc',
  'executions by end': 'GET /tasks/executions?sort=END_TIME,desc',
  'executions by exit code': 'GET /tasks/executions?sort=EXIT_CODE,desc',
  'tasks with their last runs': 'GET /tasks/definitions?',
  jobs: 'GET /jobs/thinexecutions?',
  'jobs of a name': `GET /jobs/executions?name=${BUSY_TASK}`,
  'failed jobs': 'GET /jobs/executions?status=FAILED',
  'job instances': `GET /jobs/instances?name=${BUSY_TASK}`,
  'audit records': 'GET /audit-records?sort=id,desc',
  'audit records of a month': `GET /audit-records?actions=DEPLOY&${MONTH}`,
};

export const allLists = (executions: number): string[] => [
  ...new Set([
    ...Object.values(SHARED_LISTS),
    ...lists(
      '/tasks/executions',
      ...['state=completed', 'state=failed,lost', 'state=running,queued', 'name=nothing', MONTH],
      ...['parentExecutionId=1', 'taskId=absent', 'correlationId=absent'],
      ...[`name=${BUSY_TASK}&state=completed&${MONTH}`, `name=${BUSY_TASK}&state=failed`],
      ...[`name=${BUSY_TASK}&sort=END_TIME,desc`, 'name=nothing&sort=END_TIME,desc'],
      ...sorts(
        'TASK_EXECUTION_ID START_TIME END_TIME TASK_NAME EXIT_CODE EXIT_MESSAGE ERROR_MESSAGE',
      ),
      ...sorts('LAST_UPDATED EXTERNAL_EXECUTION_ID PARENT_EXECUTION_ID SCHEMA_TARGET STATE'),
    ),
    `GET /tasks/executions?size=20&page=${Math.floor((executions - 1) / 20)}`,
    'GET /tasks/thinexecutions?',
    ...lists('/jobs/executions', '', 'name=%25orders', 'status=COMPLETED', 'status=STARTED', MONTH),
    ...lists('/jobs/executions', 'jobInstanceId=2', 'taskExecutionId=2'),
    ...lists('/jobs/executions', `name=${BUSY_TASK}&status=FAILED&${MONTH}`),
    'GET /jobs/instances?name=%25',
    ...lists('/audit-records', '', 'actions=CREATE', 'operations=TASK', 'operations=SCHEDULE'),
    ...lists('/audit-records', `sort=id,asc&${MONTH}`, `sort=id,desc&${MONTH}`),
    ...lists(
      '/audit-records',
      ...sorts('createdOn createdBy correlationId auditAction auditOperation platformName'),
    ),
    `GET /tasks/schedules/${BUSY_TASK}/firings?`,
  ]),
];

/** The p95 of 20 requests, or of fewer where they would take more than half a second. */
export async function p95Ms(request: () => Promise<unknown>): Promise<number> {
  const times: number[] = [];
  const deadline = performance.now() + BUDGET_MS;
  do times.push(await elapsedMs(request));
  while (times.length < SAMPLES && performance.now() < deadline);
  return percentile(times, 0.95);
}
