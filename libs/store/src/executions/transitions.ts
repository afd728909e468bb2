import { OUTBOX_SIGNAL, URGENT } from '../outbox/outbox.js';
import { prepared, type Queryable, storableJson } from '../queries.js';
import { signalSql } from '../signals.js';
import { type AttemptResult, ExecutionSignal, FINAL, type Progress } from './execution.js';
import { announceSql } from './task-event.js';

/** One execution's way from what was read to what is to be stored. */
export interface Transition {
  from: Progress;
  /** Each state on the way gets its event. The last one is stored. */
  steps: Progress[];
  /** The attempt that a retry, a revocation or a restore replaces. */
  replacedAttempt: AttemptResult | null;
}

const save = prepared<{ id: number }>(`
  WITH step AS (
    SELECT * FROM json_to_recordset($2) AS s(id bigint, "fromSequence" int, "fromStop" boolean,
      last boolean, sequence int, attempt int, state text, "stopRequested" boolean, "launcherId" text,
      "notBefore" timestamptz, "startedAt" timestamptz, "endedAt" timestamptz, "exitCode" int,
      signal text, "exitMessage" text, reason text, outputs json, "fromRevocation" text,
      revocation text, restarts int, "pinnedTo" text)
  ), saved AS (
    UPDATE millrace.execution e SET
      sequence = s.sequence, attempt = s.attempt, state = s.state, stop_requested = s."stopRequested",
      launcher_id = s."launcherId", not_before = s."notBefore", started_at = s."startedAt",
      ended_at = s."endedAt", exit_code = s."exitCode", signal = s.signal, reason = s.reason,
      outputs = s.outputs, revocation = s.revocation, restarts = s.restarts, pinned_to = s."pinnedTo",
      constrained = constrained OR s."pinnedTo" IS NOT NULL,
      exit_message = CASE WHEN s."endedAt" IS NOT NULL THEN coalesce(s."exitMessage", app_exit_message) END,
      -- A new attempt starts with the jar's columns empty: a jar refuses a row that has ended.
      -- Once the process is gone they show its true result, for those who query Spring's tables.
      app_start_time = CASE WHEN s.attempt = e.attempt THEN coalesce(app_start_time,
        CASE WHEN s."exitCode" IS NOT NULL THEN s."startedAt"::timestamp END) END,
      app_end_time = CASE WHEN s.attempt = e.attempt THEN coalesce(app_end_time,
        CASE WHEN s."exitCode" IS NOT NULL THEN s."endedAt"::timestamp END) END,
      app_exit_code = CASE WHEN s.attempt = e.attempt THEN coalesce(s."exitCode", app_exit_code) END,
      app_exit_message = CASE WHEN s.attempt = e.attempt THEN coalesce(s."exitMessage", app_exit_message) END,
      app_error_message = CASE WHEN s.attempt = e.attempt THEN app_error_message END
    FROM step s
    WHERE e.id = ANY($1::bigint[]) AND e.id = s.id AND s.last
      AND e.sequence = s."fromSequence" AND e.stop_requested = s."fromStop"
      AND e.revocation IS NOT DISTINCT FROM s."fromRevocation"
    RETURNING e.*, s."stopRequested" AND NOT s."fromStop" AS newly_stopped
  ), replaced AS (
    INSERT INTO millrace.earlier_attempt
    SELECT a.id, a.attempt, a.state, a."startedAt", a."endedAt", a."exitCode", a.signal,
      (SELECT coalesce(a."exitMessage", app_exit_message) FROM millrace.execution WHERE id = a.id), a.reason,
      (SELECT app_error_message FROM millrace.execution WHERE id = a.id)
    FROM json_to_recordset($3) AS a(id bigint, attempt int, state text, "startedAt" timestamptz,
      "endedAt" timestamptz, "exitCode" int, signal text, "exitMessage" text, reason text)
    WHERE a.id IN (SELECT id FROM saved) RETURNING execution_id
  ), cleared AS (
    DELETE FROM millrace.app_argument WHERE execution_id = ANY(ARRAY(SELECT execution_id FROM replaced))
  ), announced AS (${announceSql(`(
    SELECT e.id, e.parent_id, e.name, e.external_id, e.task_id, e.correlation_id, e.event_destination,
      e.event_arguments, e.app_error_message, e.created_at, e.type,
      s.sequence, s.state, s.attempt, s.signal, s.reason,
      s.outputs, s."startedAt" AS started_at, s."endedAt" AS ended_at, s."exitCode" AS exit_code,
      CASE WHEN s.last THEN e.exit_message END AS exit_message
    FROM step s JOIN saved e USING (id) WHERE s.sequence > s."fromSequence") changed`)})
  SELECT id,
    CASE WHEN ${FINAL} THEN ${signalSql(ExecutionSignal.ended, 'id')} END,
    CASE WHEN ${FINAL} AND parent_id IS NOT NULL THEN ${signalSql(ExecutionSignal.graph, 'parent_id')}
         WHEN ${FINAL} THEN ${signalSql(OUTBOX_SIGNAL, `'${URGENT}'`)} END,
    CASE WHEN newly_stopped AND kind = 'graph' THEN ${signalSql(ExecutionSignal.graph, 'id')}
         WHEN newly_stopped THEN ${signalSql(ExecutionSignal.stop, 'id')} END
  FROM saved`);

/**
 * Stores transitions with their events, and returns the ids that it stored. One whose execution has
 * changed since it was read is left out.
 */
export async function saveTransitions(
  tx: Queryable,
  transitions: Transition[],
): Promise<Set<number>> {
  if (transitions.length === 0) return new Set();
  const steps = transitions.flatMap(({ from, steps }) =>
    steps.map((step, index) => ({
      ...step,
      fromSequence: from.sequence,
      fromStop: from.stopRequested,
      fromRevocation: from.revocation,
      last: index === steps.length - 1,
    })),
  );
  const replaced = transitions.flatMap(({ from, replacedAttempt }) =>
    replacedAttempt ? [{ ...replacedAttempt, id: from.id }] : [],
  );
  const ids = transitions.map(({ from }) => from.id);
  const saved = await save(tx, ids, storableJson(steps), storableJson(replaced));
  return new Set(saved.map(({ id }) => id));
}
