import type { Plan } from '@millrace/contracts';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { signalSql } from '../signals.js';
import { readySql, slotsInUseSql } from './admission.js';
import { ExecutionSignal, PLACED } from './execution.js';
import { announceSql } from './task-event.js';

export type Generation = 'boot2' | 'boot3' | 'boot4';

export interface NewExecution {
  name: string;
  kind: Plan['kind'];
  type: string | null;
  platform: string;
  priority: number;
  /** Default: 1 for a process. */
  capacity?: number;
  availabilityGroup?: string;
  launcherLabels?: string[];
  /** It has a lock or a readiness check. */
  heldBack?: boolean;
  /** The platform's limit, when the launch is to be refused rather than wait for a slot. */
  refuseAbove: number | null;
  parentId: number | null;
  idempotencyKey: string | null;
  taskId: string | null;
  correlationId: string | null;
  generation: Generation;
  eventDestination: string | null;
  /** Masked, and cut to fit in a message. */
  eventArguments: string[];
  plan: Plan;
  auditData: string;
  createdBy: string | null;
}

const insert = prepared<{ position: number; id: number }>(`
  WITH sent AS (
    SELECT *, coalesce(capacity, (kind = 'process')::int) AS slots, coalesce(own_hold, false) OR
      num_nonnulls(capacity, availability_group, launcher_labels) > 0 AS has_constraints
    FROM ROWS FROM (json_to_recordset($1) AS (name text, kind text, platform text, priority int,
      "refuseAbove" int, "parentId" bigint, "idempotencyKey" text, "taskId" text, "correlationId" text,
      generation text, "eventDestination" text, "eventArguments" json, plan json, "auditData" text,
      "createdBy" text, capacity int, "availabilityGroup" text, "launcherLabels" text[],
      "heldBack" boolean, type text)) WITH ORDINALITY AS g(name, kind, platform, priority, maximum, parent_id,
      idempotency_key, task_id, correlation_id, generation, event_destination, event_arguments, plan,
      audit_data, created_by, capacity, availability_group, launcher_labels, own_hold, type, position)
  ), given AS (
    -- One that may have to wait for more than a slot takes none from those behind it.
    SELECT *, has_constraints::int * slots + sum((NOT has_constraints)::int * slots)
        OVER (PARTITION BY platform ORDER BY position) AS needed,
      coalesce(own_hold, false) OR CASE WHEN parent_id IS NULL THEN false ELSE EXISTS (
        SELECT FROM millrace.lock WHERE execution_id = parent_id) END AS held_back
    FROM sent
  ), admitted AS (
    SELECT *, nextval('public.task_seq') AS id FROM given g
    WHERE CASE WHEN maximum IS NULL THEN true ELSE maximum >= needed + ${slotsInUseSql('g.platform')}
      + (SELECT count(*) FROM (SELECT ${readySql('g.platform')} AND NOT ${PLACED} LIMIT g.maximum) ahead) END
      AND (task_id IS NULL OR (SELECT true FROM millrace.used_task_id WHERE task_id = g.task_id) IS NULL)
    ORDER BY position
  ), added AS (
    INSERT INTO millrace.execution (id, state, name, kind, platform, priority, slots, parent_id,
      idempotency_key, task_id, correlation_id, generation, event_destination, event_arguments, plan,
      external_id, app_task_name, constrained, held_back, availability_group, launcher_labels, type)
    SELECT id, 'queued', name, kind, platform,
      CASE WHEN parent_id IS NULL OR priority <> 0 THEN priority
        ELSE coalesce((SELECT priority FROM millrace.execution WHERE id = a.parent_id), 0) END,
      slots, parent_id,
      idempotency_key, task_id, correlation_id, generation, event_destination, event_arguments, plan,
      left(name, 230) || '-' || id, name, has_constraints OR held_back, held_back,
      availability_group, launcher_labels, type
    FROM admitted a ON CONFLICT DO NOTHING RETURNING *
  ), announced AS (${announceSql('added')}
  ), accepted AS (SELECT * FROM admitted WHERE id IN (SELECT id FROM added)
  ), audited AS (
    INSERT INTO millrace.audit_record (operation, action, subject, data, platform, created_by)
    SELECT 'TASK', 'DEPLOY', name, audit_data, platform, created_by FROM accepted
  )
  SELECT position, id, CASE kind WHEN 'graph' THEN ${signalSql(ExecutionSignal.graph, 'id')}
    ELSE ${signalSql(ExecutionSignal.queued)} END
  FROM accepted`);

/**
 * Queues executions, and returns their ids in order. An id is undefined where the platform was full
 * or a key was taken. Call `lockExecutions` first if any is to be refused when full.
 */
export async function enqueueExecutions(
  tx: Queryable,
  executions: NewExecution[],
): Promise<(number | undefined)[]> {
  const rows = await insert(tx, storableJson(executions));
  const ids = new Map(rows.map(({ position, id }) => [position - 1, id]));
  return executions.map((_, index) => ids.get(index));
}

export interface KeyedExecution {
  id: number;
  name: string;
  idempotencyKey: string | null;
  taskId: string | null;
  generation: Generation;
}

const KEY_COLUMNS = `id, name, idempotency_key AS "idempotencyKey", task_id AS "taskId", generation`;

const selectByKeys = prepared<KeyedExecution>(`
  SELECT found.* FROM unnest($1::text[], $2::text[]) AS k(name, key), LATERAL (
    SELECT ${KEY_COLUMNS} FROM millrace.execution WHERE name = k.name AND idempotency_key = k.key LIMIT 1) found
  UNION ALL
  SELECT execution_id, name, NULL, task_id, generation FROM millrace.used_task_id WHERE task_id = ANY($3)`);

/** The executions that already hold the idempotency keys of these launches, or ever had their task ids. */
export async function findByKeys(
  db: Queryable,
  launches: { name: string; idempotencyKey?: string | null; taskId?: string | null }[],
): Promise<KeyedExecution[]> {
  const keyed = launches.filter(({ idempotencyKey, taskId }) => idempotencyKey ?? taskId);
  if (keyed.length === 0) return [];
  return selectByKeys(
    db,
    keyed.map(({ name }) => name),
    keyed.map(({ idempotencyKey }) => idempotencyKey),
    keyed.map(({ taskId }) => taskId),
  );
}
