import type { Evidence, StoredAttempt, StoredExecution } from './evidence.js';
import type { Start } from './journal.js';
import { GRAPH_STEPS, JOB_ROWS, SCHEDULE_PERIOD_MS } from './workload.js';

type Findings = Generator<string, void>;

const NOT_STARTED = 127;

const startsByAttempt = ({ starts }: Evidence): Map<string, Evidence['starts']> =>
  Map.groupBy(starts, ({ executionId, attempt }) => `${executionId}-${attempt}`);

function* launches(evidence: Evidence): Findings {
  const { accepted, executions } = evidence;
  const launched = Map.groupBy(
    executions.filter(({ parentId, logicalTime }) => parentId === null && logicalTime === null),
    ({ correlationId }) => correlationId,
  );
  for (const { kind, key, executionId } of accepted) {
    const ids = launched.get(key)?.map(({ id }) => id) ?? [];
    if (!ids.includes(executionId ?? ids[0] ?? 0)) yield `The ${kind} ${key} has no execution.`;
  }
  for (const [key, { length }] of launched)
    if (length > 1) yield `The launch ${key} has ${length} executions.`;

  const children = Map.groupBy(executions, ({ parentId }) => parentId);
  for (const { id, kind, state, reason } of executions) {
    if (state === 'queued') yield `Execution ${id} is still queued: ${reason}`;
    if (kind !== 'graph') continue;
    const steps = children.get(id) ?? [];
    if (new Set(steps.map(({ name }) => name)).size < steps.length)
      yield `Graph ${id} launched a step twice.`;
    const completed = steps.filter((step) => step.state === 'completed').length;
    if (state === 'completed' && completed !== GRAPH_STEPS)
      yield `Graph ${id} completed with ${completed} completed steps.`;
    if (state === 'failed' && completed === steps.length)
      yield `Graph ${id} failed, though none of its steps did: ${reason}`;
  }

  const starts = startsByAttempt(evidence);
  for (const [key, { length }] of starts)
    if (length > 1) yield `Attempt ${key} started ${length} times.`;
  for (const execution of executions.filter(({ kind }) => kind === 'process')) {
    for (const attempt of [...execution.earlier, execution]) {
      const key = `${execution.id}-${attempt.attempt}`;
      if (!starts.delete(key) && !mayNotHaveStarted(attempt))
        yield `Attempt ${key} is ${attempt.state}, but never started: ${attempt.reason}`;
    }
  }
  for (const key of starts.keys()) yield `Attempt ${key} started, but the store does not have it.`;
}

function mayNotHaveStarted({ state, exitCode, reason }: StoredAttempt): boolean {
  if (state === 'failed') return exitCode === NOT_STARTED && /space|ENOSPC/.test(reason ?? '');
  return state !== 'completed';
}

function* deadProcesses(evidence: Evidence): Findings {
  const starts = startsByAttempt(evidence);
  for (const execution of evidence.executions) {
    const { id, state, reason } = execution;
    if (state === 'starting' || state === 'running') yield `Execution ${id} is still ${state}.`;
    if (state === 'lost' && !hasLostItsSupervisor(execution, evidence))
      yield `Execution ${id} is still lost: ${reason}`;
    for (const attempt of [...execution.earlier, execution]) {
      const key = `${id}-${attempt.attempt}`;
      const [start] = starts.get(key) ?? [];
      if (start?.isAlive) yield `Attempt ${key} is ${attempt.state}, and its process is alive.`;
      else if (start && execution.name === 'work' && !agree(attempt, start))
        yield `Attempt ${key} has the exit code ${attempt.exitCode}, but the task noted ${start.code}.`;
    }
  }
}

/** Only a process's parent learns its exit status, so this alone leaves a result unknown for good. */
function hasLostItsSupervisor(execution: StoredExecution, { faults }: Evidence): boolean {
  const { launcherId, claimedAt, endedAt } = execution;
  return (
    launcherId === null &&
    faults.some(
      ({ kind, from, to }) =>
        kind === 'kill supervisor' && Number(claimedAt) <= to && from <= Number(endedAt),
    )
  );
}

function agree({ state, exitCode, signal }: StoredAttempt, { code }: Start): boolean {
  return (state !== 'completed' && state !== 'failed') || signal !== null || exitCode === code;
}

function* events({ heard, executions, changes }: Evidence): Findings {
  const changesOf = Map.groupBy(changes, ({ executionId }) => executionId);
  for (const [way, deliveries] of Object.entries(heard)) {
    const distinct = [...new Map(deliveries.map((event) => [event.eventId, event])).values()];
    const stories = Map.groupBy(distinct, ({ executionId }) => executionId);
    for (const { id, sequence } of executions) {
      const story = stories.get(id) ?? [];
      stories.delete(id);
      const told = story.map((event) => event.sequence);
      if (told.length !== sequence || told.some((each, n) => each !== n + 1)) {
        yield `Of the ${sequence} events of execution ${id}, the ${way} gave [${told}].`;
        continue;
      }
      for (const change of changesOf.get(id) ?? []) {
        if (story[change.sequence - 1]?.state !== change.state)
          yield `The ${way} never told that execution ${id} became ${change.state}.`;
      }
    }
    for (const id of stories.keys()) yield `The ${way} told of execution ${id}, which is unknown.`;
  }
}

function* rows({ jobs }: Evidence): Findings {
  for (const { run, ...targets } of jobs) {
    for (const [target, numbers] of Object.entries(targets)) {
      const { size } = new Set(numbers);
      if (numbers.length !== JOB_ROWS || size !== JOB_ROWS)
        yield `Job ${run} wrote ${numbers.length} rows to its ${target}, and ${size} of the ${JOB_ROWS} are there.`;
    }
  }
}

function* occurrences({ schedule, executions, starts }: Evidence): Findings {
  const ofSchedule = executions.filter(
    ({ correlationId }) => correlationId === `schedule:${schedule.name}`,
  );
  const fired = Map.groupBy(ofSchedule, ({ logicalTime }) => Date.parse(String(logicalTime)));
  const first = Math.ceil(schedule.from / SCHEDULE_PERIOD_MS) * SCHEDULE_PERIOD_MS;
  for (let time = first; time < schedule.to; time += SCHEDULE_PERIOD_MS)
    if (!fired.has(time)) yield `The occurrence at ${new Date(time).toISOString()} never fired.`;
  for (const [time, { length }] of fired)
    if (length > 1)
      yield `The occurrence at ${new Date(time).toISOString()} fired ${length} times.`;
  for (const [time, { length }] of Map.groupBy(starts, ({ logicalTime }) => logicalTime))
    if (time && length > 1) yield `${length} tasks ran for the occurrence at ${time}.`;
}

function* locks({ starts, locksLeft }: Evidence): Findings {
  for (const { executionId, clashes } of starts)
    for (const year of clashes) yield `Execution ${executionId} found the year ${year} in use.`;
  for (const { executionId } of locksLeft) yield `Execution ${executionId} still has a lock.`;
}

/** No promise, but a fault is no reason for any of these either. */
function* service({ crashes, refusals, unfinished }: Evidence): Findings {
  for (const crash of crashes) yield `Ended by itself: ${crash}`;
  for (const refusal of refusals) yield `Refused: ${refusal}`;
  for (const key of unfinished) yield `Still waiting for ${key}.`;
}

const CHECKS = { launches, deadProcesses, events, rows, occurrences, locks, service };

export type Violations = Partial<Record<keyof typeof CHECKS, string[]>>;

/** What speaks against each promise. Those that were kept are left out. */
export function check(evidence: Evidence): Violations {
  return Object.fromEntries(
    Object.entries(CHECKS)
      .map(([promise, findings]) => [promise, [...findings(evidence)]] as const)
      .filter(([, found]) => found.length > 0),
  );
}
