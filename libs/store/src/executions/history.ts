import type { ExecutionState, Grant, Page, PageRequest } from '@millrace/contracts';
import type { Database } from '../database.js';
import { countRows, onPage, pageOfIds, thenById } from '../long-list.js';
import { sortedBy } from '../paging.js';
import { anyLength, Conditions, prepared, type Queryable } from '../queries.js';
import { coveredNames } from '../tallies/covered.js';
import { EXECUTIONS } from '../tallies/subjects.js';
import { countTallied } from '../tallies/tallies.js';
import type { Generation } from './enqueue.js';
import {
  ATTEMPT_COLUMNS,
  type AttemptResult,
  type Execution,
  EXECUTION_COLUMNS,
  FINAL,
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

const byIds = prepared<ExecutionRecord>(
  `${SELECT_RECORDS} WHERE id = ANY(${anyLength('$1::bigint[]')})`,
);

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
  states?: readonly ExecutionState[];
  /** Bounds on the start time, or on the creation time of one that has not started. */
  from?: Date;
  to?: Date;
  endedBefore?: Date;
  parentId?: number;
  taskId?: string;
  correlationId?: string;
}

const TIME = EXECUTIONS.time('');

// Each has an index, which holds only the start of a long text.
const SORTABLE = {
  TASK_EXECUTION_ID: 'id',
  START_TIME: TIME,
  END_TIME: 'ended_at',
  TASK_NAME: 'name',
  EXIT_CODE: 'exit_code',
  EXIT_MESSAGE: 'left(exit_message, 200)',
  ERROR_MESSAGE: 'left(reason, 200)',
  LAST_UPDATED: `coalesce(ended_at, ${TIME})`,
  EXTERNAL_EXECUTION_ID: 'external_id',
  PARENT_EXECUTION_ID: 'parent_id',
  SCHEMA_TARGET: 'generation',
  STATE: 'state',
};

/** The indexes of the other keys, and that of one task's times, hold only finished executions. */
const KEYS_OF_ALL = new Set(['id', TIME, 'name', 'external_id']);
const ALL = ['millrace.execution'];
const FINISHED_AND_NOT = [
  `(SELECT * FROM millrace.execution WHERE ${FINAL}) finished`,
  EXECUTIONS.split.others,
];

function byNameAndState(filter: ExecutionFilter): Conditions {
  return new Conditions()
    .and('name = ?', filter.name)
    .andAmong('name', filter.names)
    .andAnyOf('state', filter.states);
}

export function matching(filter: ExecutionFilter): Conditions {
  return byNameAndState(filter)
    .and(`${TIME} >= ?`, filter.from)
    .and(`${TIME} <= ?`, filter.to)
    .and('ended_at < ?', filter.endedBefore)
    .and('parent_id = ?', filter.parentId)
    .and('task_id = ?', filter.taskId)
    .and('correlation_id = ?', filter.correlationId);
}

function isOfOneRun({ parentId, taskId, correlationId }: ExecutionFilter): boolean {
  return (parentId ?? taskId ?? correlationId) !== undefined;
}

export function countExecutions(db: Queryable, filter: ExecutionFilter): Promise<number> {
  const { name, names, from, to, endedBefore } = filter;
  if (isOfOneRun(filter)) return countRows(db, ALL, matching(filter));
  if (endedBefore) return countRows(db, FINISHED_AND_NOT, matching(filter));
  const byName = (name ?? names) !== undefined;
  return countTallied(db, EXECUTIONS, { where: byNameAndState(filter), byName, from, to });
}

export async function listExecutions(
  database: Database,
  { tasks, ...given }: Omit<ExecutionFilter, 'names'> & Partial<Pick<Grant, 'tasks'>>,
  request: PageRequest,
): Promise<Page<ExecutionRecord>> {
  const filter = { ...given, names: tasks ? await coveredNames(database.pool, tasks) : undefined };
  const [first = [TIME, 'DESC'], ...rest] = sortedBy(request, SORTABLE);
  const isOfOneTask = !!filter.name || filter.names?.length === 1;
  const isInOneIndex = isOfOneRun(filter) || (KEYS_OF_ALL.has(first[0]) && !isOfOneTask);
  const page = await pageOfIds(database, request, {
    sources: isInOneIndex ? ALL : FINISHED_AND_NOT,
    where: matching(filter),
    idColumn: 'id',
    order: thenById([first, ...rest]),
    count: (tx) => countExecutions(tx, filter),
  });
  return onPage(page, await readExecutions(database.pool, page.items));
}
