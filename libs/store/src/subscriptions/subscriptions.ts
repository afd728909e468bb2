import type { SubscriptionDefinition } from '@millrace/contracts';
import { prepared, type Queryable } from '../queries.js';
import { signalSql } from '../signals.js';

/** A subscription was saved or removed. */
export const SUBSCRIPTIONS_SIGNAL = 'subscriptions';

export interface StoredSubscription extends Required<SubscriptionDefinition> {
  group: string;
  createdBy: string | null;
  createdAt: Date;
}

const SELECT = `
  SELECT name, destination, task_names AS "taskNames", states, action, max_attempts AS "maxAttempts",
    group_name AS "group", created_by AS "createdBy", created_at AS "createdAt"
  FROM millrace.subscription`;

const all = prepared<StoredSubscription>(`${SELECT} ORDER BY name`);

export function listSubscriptions(db: Queryable): Promise<StoredSubscription[]> {
  return all(db);
}

const byName = prepared<StoredSubscription>(`${SELECT} WHERE name = $1`);

export async function findSubscription(
  db: Queryable,
  name: string,
): Promise<StoredSubscription | undefined> {
  return (await byName(db, name))[0];
}

const byGroups = prepared<StoredSubscription>(`${SELECT} WHERE group_name = ANY($1)`);

export function findSubscriptionsOfGroups(
  db: Queryable,
  groups: string[],
): Promise<StoredSubscription[]> {
  return byGroups(db, groups);
}

const upsert = prepared(`
  WITH saved AS (
    INSERT INTO millrace.subscription
      (name, destination, group_name, task_names, states, action, max_attempts, created_by)
    VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
    ON CONFLICT (name) DO UPDATE SET (destination, group_name, task_names, states, action, max_attempts)
      = ($2, $3, $4, $5, $6, $7)
  ), used AS (DELETE FROM millrace.unused_group WHERE group_name = $3)
  SELECT ${signalSql(SUBSCRIPTIONS_SIGNAL)}`);

export async function saveSubscription(
  tx: Queryable,
  subscription: Omit<StoredSubscription, 'createdAt'>,
): Promise<void> {
  const { name, destination, group, taskNames, states, maxAttempts, createdBy } = subscription;
  const action = JSON.stringify(subscription.action);
  await upsert(tx, name, destination, group, taskNames, states, action, maxAttempts, createdBy);
}

const remove = prepared(`
  WITH removed AS (DELETE FROM millrace.subscription WHERE name = $1)
  SELECT ${signalSql(SUBSCRIPTIONS_SIGNAL)}`);

export async function removeSubscription(tx: Queryable, name: string): Promise<void> {
  await remove(tx, name);
}

const lineage = prepared<{ value: string }>(`
  WITH RECURSIVE line AS (
    SELECT id, parent_id, plan->'env'->>$2 AS value FROM millrace.execution WHERE id = $1
    UNION
    SELECT e.id, e.parent_id, e.plan->'env'->>$2 FROM line JOIN millrace.execution e ON e.id = line.parent_id
  )
  SELECT value FROM line WHERE value IS NOT NULL`);

/** The values that Millrace gave a variable for an execution and for those that it is a part of. */
export async function findInheritedVariable(
  db: Queryable,
  executionId: number,
  variable: string,
): Promise<string[]> {
  return (await lineage(db, executionId, variable)).map(({ value }) => value);
}
