import { TASK_EVENTS } from '@millrace/contracts';
import { OUTBOX_SIGNAL } from '../outbox/outbox.js';
import { signalSql } from '../signals.js';

const time = (column: string): string =>
  `to_char(${column} AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.MS"+00:00"')`;

/**
 * The SQL that puts a `TaskEvent` in the outbox for each row of `source`, which has the execution
 * table's columns. Every statement that changes a state includes it, so neither commits alone.
 */
export function announceSql(source: string): string {
  return `
    INSERT INTO millrace.outbox (is_task_event, destination, key, body)
    SELECT true, coalesce(event_destination, '${TASK_EVENTS}'), id, (SELECT to_json(event) FROM (SELECT
        id AS "executionId", parent_id AS "parentExecutionId", name AS "taskName",
        exit_code AS "exitCode", ${time('started_at')} AS "startTime", ${time('ended_at')} AS "endTime",
        exit_message AS "exitMessage",
        CASE WHEN ended_at IS NOT NULL THEN coalesce(app_error_message, reason) END AS "errorMessage",
        external_id AS "externalExecutionId", event_arguments AS arguments,
        gen_random_uuid() AS "eventId", sequence, state, attempt, signal, reason, outputs,
        task_id AS "taskId", correlation_id AS "correlationId", type,
        ${time('created_at')} AS "createTime") event)
    FROM ${source} ORDER BY id, sequence
    RETURNING ${signalSql(OUTBOX_SIGNAL)}`;
}
