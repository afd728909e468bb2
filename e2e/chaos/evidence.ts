import { join } from 'node:path';
import { linesOf } from '../fixtures/lines.js';
import type { Inflicted } from './havoc.js';
import { processOf, readJournal, type Start } from './journal.js';
import type { Stage } from './stage.js';
import type { Heard, Witness } from './witness.js';
import type { Accepted, Workload } from './workload.js';

export interface StoredAttempt {
  attempt: number;
  state: string;
  exitCode: number | null;
  signal: string | null;
  reason: string | null;
}

export interface StoredExecution extends StoredAttempt {
  id: number;
  kind: string;
  name: string;
  sequence: number;
  parentId: number | null;
  correlationId: string | null;
  logicalTime: string | null;
  launcherId: string | null;
  stopRequested: boolean;
  claimedAt: Date | null;
  endedAt: Date | null;
  earlier: StoredAttempt[];
}

/** Three accounts of one round: the users' and tasks' own, the store's, and the events'. */
export interface Evidence {
  accepted: Accepted[];
  refusals: string[];
  unfinished: string[];
  starts: (Start & { isAlive: boolean })[];
  /** The numbers that each job instance has written. */
  jobs: { run: string; table: number[]; file: number[] }[];
  schedule: { name: string; from: number; to: number };
  faults: Inflicted[];
  crashes: string[];
  executions: StoredExecution[];
  changes: Omit<Heard, 'eventId'>[];
  locksLeft: { executionId: number }[];
  heard: Record<string, Heard[]>;
}

const EXECUTIONS = `
  SELECT id, kind, name, state, sequence, attempt, exit_code AS "exitCode", signal, reason,
    parent_id AS "parentId", correlation_id AS "correlationId", launcher_id AS "launcherId",
    stop_requested AS "stopRequested", claimed_at AS "claimedAt", ended_at AS "endedAt",
    plan->'env'->>'MILLRACE_LOGICAL_TIME' AS "logicalTime",
    (SELECT coalesce(json_agg(a), '[]') FROM (
      SELECT attempt, state, exit_code AS "exitCode", signal, reason
      FROM millrace.earlier_attempt WHERE execution_id = id) a) AS earlier
  FROM millrace.execution ORDER BY id`;

export async function gatherEvidence(
  stage: Stage,
  witness: Witness,
  workload: Workload,
  faults: Inflicted[],
): Promise<Evidence> {
  const { name, accepted, refusals, unfinished, schedule } = workload;
  const copied = await stage.sql<{ run: string; n: number }>('SELECT * FROM chaos.copied');
  return {
    accepted,
    refusals,
    unfinished,
    faults,
    schedule: { name, ...schedule },
    crashes: stage.replicas.flatMap(({ name, crashes }) =>
      crashes.map((words) => `${name}: ${words}`),
    ),
    jobs: workload.jobs.map((run) => ({
      run,
      table: copied.filter((row) => row.run === run).map(({ n }) => n),
      file: linesOf(join(stage.folder, `${run}.jsonl`)).map(
        (line) => (JSON.parse(line) as { n: number }).n,
      ),
    })),
    executions: await stage.sql(EXECUTIONS),
    changes: await stage.sql('SELECT execution_id AS "executionId", * FROM chaos.change'),
    locksLeft: await stage.sql('SELECT execution_id AS "executionId" FROM millrace.lock'),
    starts: readJournal(stage.folder).map((start) => ({
      ...start,
      isAlive: processOf(start) !== null,
    })),
    heard: witness.heard,
  };
}
