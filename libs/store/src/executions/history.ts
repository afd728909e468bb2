import type { ExecutionState, Page, PageRequest } from '@millrace/contracts';
import { sortedBy } from '../paging.js';
import { Conditions, prepared, type Queryable, rowsOf } from '../queries.js';
import { likePatterns } from '../task-names.js';
import type { Generation } from './enqueue.js';
import {
  ATTEMPT_COLUMNS,
  type AttemptResult,
  type Execution,
  EXECUTION_COLUMNS,
} from './execution.js';

/** An execution with all that is shown of it. */
export interface ExecutionRecord extends Execution {
  createdAt: Date;
  priority: number;
  generation: Generation;
  externalId: string | null;
  taskId: string | null;
  correlationId: string | null;
  idempotencyKey: string | null;
  appErrorMessage: string | null;
  /** As an external program recorded them. */
  appArguments: string[] | null;
  jobExecutionIds: number[];
  /** Times are ISO text here, having come through JSON. */
  earlierAttempts:
    | (Omit<AttemptResult, 'startedAt' | 'endedAt'> &
        Record<'startedAt' | 'endedAt', string | null>)[]
    | null;
}

const SELECT_RECORDS = `
  SELECT ${EXECUTION_COLUMNS}, created_at AS "createdAt", priority, generation,
    external_id AS "externalId", task_id AS "taskId", correlation_id AS "correlationId",
    idempotency_key AS "idempotencyKey", app_error_message AS "appErrorMessage",
    CASE WHEN kind = 'external' THEN ARRAY(
      SELECT argument FROM millrace.app_argument WHERE execution_id = e.id ORDER BY position
    ) END AS "appArguments",
    to_json(ARRAY(
      SELECT job_execution_id FROM public.task_task_batch WHERE task_execution_id = e.id ORDER BY 1
    )) AS "jobExecutionIds",
    CASE WHEN attempt > 1 THEN (SELECT json_agg(a ORDER BY attempt) FROM (
      SELECT ${ATTEMPT_COLUMNS} FROM millrace.earlier_attempt WHERE execution_id = e.id) a
    ) END AS "earlierAttempts"
  FROM millrace.execution e`;

const byIds = prepared<ExecutionRecord>(`${SELECT_RECORDS} WHERE id = ANY($1::bigint[])`);

export function readExecutions(db: Queryable, ids: number[]): Promise<ExecutionRecord[]> {
  return byIds(db, ids);
}

const latestByName = prepared<ExecutionRecord>(`${SELECT_RECORDS} WHERE id = ANY(ARRAY(
  SELECT (SELECT id FROM millrace.execution WHERE name = n ORDER BY name DESC, id DESC LIMIT 1)
  FROM unnest($1::text[]) n))`);

export function readLatestExecutions(db: Queryable, names: string[]): Promise<ExecutionRecord[]> {
  return latestByName(db, names);
}

export interface ExecutionFilter {
  name?: string;
  names?: string[];
  /** Patterns, as in a grant. */
  tasks?: string[] | null;
  states?: readonly ExecutionState[];
  /** Bounds on the start time, or on the creation time of one that has not started. */
  from?: Date;
  to?: Date;
  endedBefore?: Date;
  parentId?: number;
  taskId?: string;
  correlationId?: string;
}

const TIME = 'coalesce(started_at, created_at)';

const SORTABLE = {
  TASK_EXECUTION_ID: 'id',
  START_TIME: TIME,
  END_TIME: 'ended_at',
  TASK_NAME: 'name',
  EXIT_CODE: 'exit_code',
  EXIT_MESSAGE: 'exit_message',
  ERROR_MESSAGE: 'reason',
  LAST_UPDATED: `coalesce(ended_at, ${TIME})`,
  EXTERNAL_EXECUTION_ID: 'external_id',
  PARENT_EXECUTION_ID: 'parent_id',
  SCHEMA_TARGET: 'generation',
  STATE: 'state',
};

export function matching(filter: ExecutionFilter): Conditions {
  // Each state has a partial index, which the planner combines for OR but not for ANY.
  const anyState = filter.states
    ?.map((_, index) => `state = (?::text[])[${index + 1}]`)
    .join(' OR ');
  return new Conditions()
    .and('name = ?', filter.name)
    .and('name = ANY(?)', filter.names)
    .and('name LIKE ANY(?)', likePatterns(filter.tasks))
    .and(`(${anyState || 'cardinality(?::text[]) > 0'})`, filter.states)
    .and(`${TIME} >= ?`, filter.from)
    .and(`${TIME} <= ?`, filter.to)
    .and('ended_at < ?', filter.endedBefore)
    .and('parent_id = ?', filter.parentId)
    .and('task_id = ?', filter.taskId)
    .and('correlation_id = ?', filter.correlationId);
}

export async function countExecutions(db: Queryable, filter: ExecutionFilter): Promise<number> {
  const where = matching(filter);
  const [row] = await rowsOf<{ count: number }>(
    db,
    `SELECT count(*) FROM millrace.execution WHERE ${where}`,
    where.values,
  );
  return row?.count ?? 0;
}

export async function listExecutions(
  db: Queryable,
  filter: ExecutionFilter,
  request: PageRequest,
): Promise<Page<ExecutionRecord>> {
  const where = matching(filter);
  const sort = sortedBy(request, SORTABLE);
  if (sort.length === 0) sort.push([TIME, 'DESC']);
  const order = [...sort, ['id', sort[0]?.[1]]].map((term) => term.join(' ')).join(', ');
  // The page's ids are found first, so that skipped rows cost no look-ups in other tables.
  const [items, total] = await Promise.all([
    rowsOf<ExecutionRecord>(
      db,
      `${SELECT_RECORDS} WHERE id = ANY(ARRAY(
         SELECT id FROM millrace.execution WHERE ${where}
         ORDER BY ${order} LIMIT ${request.size} OFFSET ${request.page * request.size}))
       ORDER BY ${order}`,
      where.values,
    ),
    countExecutions(db, filter),
  ]);
  return { items, total };
}
