import type { TaskAnswer, TaskQuery } from '@millrace/contracts';
import { ExecutionSignal } from '../executions/execution.js';
import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';

// Queries pass through the store, because the task may be talking to another gateway than the asker.

const register = prepared(`
  INSERT INTO millrace.query_handler AS h SELECT id, attempt FROM millrace.execution WHERE id = $1
  ON CONFLICT (execution_id) DO UPDATE SET attempt = excluded.attempt WHERE h.attempt <> excluded.attempt`);

export async function registerQueryHandler(db: Queryable, executionId: number): Promise<void> {
  await register(db, executionId);
}

const add = prepared<{ id: number }>(`
  INSERT INTO millrace.task_query (execution_id, query)
  SELECT execution_id, $3 FROM millrace.query_handler WHERE execution_id = $1 AND attempt = $2
  RETURNING id, ${signalSql(ExecutionSignal.query, 'execution_id')}`);

/** Returns the query's id, or undefined if the attempt has no handler. */
export async function addQuery(
  db: Queryable,
  { id, attempt }: { id: number; attempt: number },
  query: unknown,
): Promise<number | undefined> {
  return (await add(db, id, attempt, JSON.stringify(query)))[0]?.id;
}

const take = prepared<TaskQuery>(`
  UPDATE millrace.task_query SET delivered = true WHERE execution_id = $1 AND NOT delivered
  RETURNING id AS "queryId", query`);

export function takeQueries(db: Queryable, executionId: number): Promise<TaskQuery[]> {
  return take(db, executionId);
}

const answer = prepared(`
  UPDATE millrace.task_query SET answer = $3 WHERE execution_id = $1 AND id = $2
  RETURNING ${signalSql(ExecutionSignal.answer, 'execution_id')}`);

export async function saveAnswer(
  db: Queryable,
  executionId: number,
  queryId: number,
  given: TaskAnswer,
): Promise<void> {
  await answer(db, executionId, queryId, JSON.stringify(given));
}

const find = prepared<{ answer: TaskAnswer | null }>(
  'SELECT answer FROM millrace.task_query WHERE id = $1',
);

export async function findAnswer(db: Queryable, queryId: number): Promise<TaskAnswer | undefined> {
  return (await find(db, queryId))[0]?.answer ?? undefined;
}

const remove = prepared('DELETE FROM millrace.task_query WHERE id = $1');

export async function removeQuery(db: Queryable, queryId: number): Promise<void> {
  await remove(db, queryId);
}
