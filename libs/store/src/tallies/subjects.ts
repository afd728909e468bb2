import { ACTIVE, FINAL } from '../executions/execution.js';

/**
 * A table whose rows are tallied by name, state and hour, so that a list knows its exact total
 * without reading them. `row` is `OLD.`, `NEW.` or empty.
 */
export interface Subject {
  table: string;
  nameColumn: string;
  stateColumn?: string;
  /** It has the column `tasks`, and is tallied by that too. */
  hasTasks?: boolean;
  time(row: string): string;
  /** Where only some rows are tallied: the condition for those, and a query for the others. */
  split?: { tallied: string; others: string };
}

export const EXECUTIONS = {
  table: 'execution',
  nameColumn: 'name',
  stateColumn: 'state',
  time: (row) => `coalesce(${row}started_at, ${row}created_at)`,
  // So a launch pays for one change, and not for one at each of its states.
  split: {
    tallied: FINAL,
    // The OFFSET keeps the planner to the indexes of these states, however old its statistics are.
    others: `(SELECT * FROM millrace.execution WHERE state = 'queued' OR ${ACTIVE} OFFSET 0) unfinished`,
  },
} satisfies Subject;

export const JOB_EXECUTIONS: Subject = {
  table: 'job_execution',
  nameColumn: 'instance_name',
  stateColumn: 'status',
  hasTasks: true,
  time: (row) => `(${row}start_time AT TIME ZONE ${row}zone)`,
};

export const JOB_INSTANCES: Subject = {
  table: 'job_instance',
  nameColumn: 'job_name',
  hasTasks: true,
  time: () => 'NULL::timestamptz',
};

export const AUDIT_RECORDS: Subject = {
  table: 'audit_record',
  nameColumn: 'operation',
  stateColumn: 'action',
  time: (row) => `${row}created_at`,
};
