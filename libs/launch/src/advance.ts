import { constants } from 'node:os';
import { isFinal, type Plan, type Policy } from '@millrace/contracts';
import type { TaskExit } from '@millrace/platforms';
import type { AttemptResult, Progress, Transition } from '@millrace/store';

const STOPPED_EXIT_CODE = 128 + constants.signals.SIGTERM;
/** What a shell gives for a command that it cannot find. */
const NOT_STARTED_EXIT_CODE = 127;
const LONGEST_BACKOFF_MS = 3_600_000;

type Result = Pick<AttemptResult, 'state' | 'exitCode' | 'reason'> & Partial<Progress>;

export type ExecutionEvent =
  | { type: 'started'; attempt: number; at: Date }
  | { type: 'exited'; attempt: number; exit: TaskExit }
  | { type: 'stop-requested'; at: Date }
  | { type: 'lease-lapsed'; at: Date; host: string }
  /** A readiness check failed, or a lock that it needs to start can never be granted. */
  | { type: 'refused'; at: Date; reason: string }
  | { type: 'graph-started'; at: Date }
  | {
      type: 'graph-ended';
      at: Date;
      state: 'completed' | 'failed' | 'stopped';
      reason: string | null;
    };

const CANCELLED: Result = {
  state: 'stopped',
  exitCode: STOPPED_EXIT_CODE,
  reason: 'Cancelled before it started.',
};
const NO_RESULT = {
  endedAt: null,
  exitCode: null,
  signal: null,
  exitMessage: null,
  reason: null,
  outputs: null,
};

/**
 * An execution's state machine, apart from the claim that takes it from `queued` to `starting`.
 * Time arrives in the event, and a late or repeated event returns the same object.
 */
export function advance(run: Progress, event: ExecutionEvent): Progress {
  const to = (change: Partial<Progress>): Progress => ({
    ...run,
    ...change,
    sequence: run.sequence + 1,
  });
  // A lost execution is unknown, not over: its launcher may return with the truth.
  const isCorrectable = run.state === 'lost' && run.launcherId !== null;
  if (isFinal(run.state) && !isCorrectable) return run;
  if ('attempt' in event && (event.attempt !== run.attempt || run.state === 'queued')) return run;

  switch (event.type) {
    case 'started':
      return run.state === 'running'
        ? run
        : to({ ...NO_RESULT, state: 'running', startedAt: event.at });
    case 'exited':
      return to({
        ...NO_RESULT,
        endedAt: event.exit.at,
        ...citing(event.exit, resultOf(run, event.exit)),
      });
    case 'stop-requested':
      if (run.state !== 'queued') return run.stopRequested ? run : { ...run, stopRequested: true };
      return to({ ...CANCELLED, endedAt: event.at, notBefore: null, stopRequested: true });
    case 'lease-lapsed':
      if (run.state === 'queued' || run.state === 'lost') return run;
      return to({
        state: 'lost',
        endedAt: event.at,
        reason: `The launcher on ${event.host} stopped answering. The task may still be running.`,
      });
    case 'refused':
      // A task that runs is told instead, and decides for itself.
      if (run.launcherId !== null) return run;
      return to({
        state: 'failed',
        exitCode: 1,
        reason: event.reason,
        endedAt: event.at,
        notBefore: null,
      });
    case 'graph-started':
      return run.state === 'queued' ? to({ state: 'running', startedAt: event.at }) : run;
    case 'graph-ended': {
      const exitCode = { completed: 0, failed: 1, stopped: STOPPED_EXIT_CODE }[event.state];
      const { state, reason, at } = event;
      return to({ state, exitCode, reason, startedAt: run.startedAt ?? at, endedAt: at });
    }
  }
}

function citing({ externalId }: TaskExit, result: Result): Result {
  if (!externalId || (result.state !== 'failed' && result.state !== 'lost')) return result;
  return { ...result, reason: `${result.reason} (${externalId})` };
}

function resultOf(run: Progress, exit: TaskExit): Result {
  if (exit.outcome === 'unknown')
    return { state: 'lost', exitCode: null, reason: exit.reason, launcherId: null };
  if (exit.outcome === 'not-started') {
    if (run.stopRequested) return CANCELLED;
    return {
      state: 'failed',
      exitCode: NOT_STARTED_EXIT_CODE,
      reason: exit.reason,
      startedAt: exit.at,
    };
  }

  const { code, signal, exitMessage, outputs, interruptedBy, resultProblem, failure } = exit;
  const exitCode = code ?? (signal ? 128 + (constants.signals[signal as NodeJS.Signals] ?? 0) : 0);
  const facts = { signal, exitMessage, outputs };
  const ending = signal
    ? `was killed by ${signal}`
    : code === null
      ? 'ended'
      : `exited with code ${code}`;
  // SCDF's clients judge by the exit code alone, so only a success may have 0.
  if (interruptedBy) {
    const cause = interruptedBy === 'stop' ? 'Stopped on request' : 'Timed out';
    const state = interruptedBy === 'stop' ? 'stopped' : 'failed';
    return {
      ...facts,
      state,
      exitCode: exitCode || STOPPED_EXIT_CODE,
      reason: `${cause}: the task ${ending}.`,
    };
  }
  if (failure) return { ...facts, state: 'failed', exitCode: exitCode || 1, reason: failure };
  if (exitCode !== 0) return { ...facts, state: 'failed', exitCode, reason: `The task ${ending}.` };
  if (resultProblem) return { ...facts, state: 'failed', exitCode: 1, reason: resultProblem };
  return { ...facts, state: 'completed', exitCode, reason: null };
}

function nextAttempt(run: Progress, change: Partial<Progress>): Progress {
  return {
    ...run,
    ...NO_RESULT,
    state: 'queued',
    attempt: run.attempt + 1,
    launcherId: null,
    startedAt: null,
    revocation: null,
    pinnedTo: null,
    ...change,
  };
}

/** The next attempt of a run that has just failed, if its policy allows one. */
function retryOf(run: Progress, { retries, retryBackoffMs }: Policy): Progress | undefined {
  const tries = run.attempt - run.restarts;
  if (run.state !== 'failed' || tries > retries || !run.endedAt) return undefined;
  const doubled = retryBackoffMs * 2 ** (tries - 1);
  const waitMs = Math.min(doubled, Math.max(retryBackoffMs, LONGEST_BACKOFF_MS));
  return nextAttempt(run, {
    notBefore: new Date(run.endedAt.getTime() + waitMs),
    reason: `Waiting to retry. Attempt ${run.attempt} of ${retries + 1 + run.restarts} failed: ${run.reason}`,
  });
}

/** Why an attempt was cut short through no fault of its own, if it is to run again for that. */
function interruptionOf(run: Progress, exit: TaskExit, { canRestore }: Policy): string | undefined {
  if (exit.outcome === 'unknown') return canRestore ? exit.reason : undefined;
  if (exit.outcome === 'exited' && exit.interruptedBy !== 'stop') return undefined;
  if (run.revocation) return `${run.revocation}.`;
  return canRestore && exit.outcome === 'exited' ? 'Its launcher was drained.' : undefined;
}

/** The attempt that follows an exit, with the ended one as it is to be remembered. */
function sequelOf(
  before: Progress,
  ended: Progress,
  exit: TaskExit,
  policy: Policy,
): { ended: Progress; next: Progress | undefined } {
  if (ended.stopRequested) return { ended, next: undefined };
  const reason = interruptionOf(before, exit, policy);
  if (!reason) return { ended, next: retryOf(ended, policy) };
  return {
    ended: { ...ended, reason, state: ended.state === 'lost' ? 'lost' : 'stopped' },
    next: nextAttempt(ended, {
      restarts: ended.restarts + 1,
      pinnedTo: policy.canRestore ? before.launcherId : null,
    }),
  };
}

/** What these events do to an execution; undefined if they change nothing. */
export function transitionOf(
  execution: Progress & { plan: Plan | null },
  events: ExecutionEvent[],
): Transition | undefined {
  const { plan, ...from } = execution;
  const transition: Transition = { from, steps: [], replacedAttempt: null };
  let current: Progress = from;
  for (const event of events) {
    const next = advance(current, event);
    if (next === current) continue;
    const sequel =
      event.type === 'exited' && plan?.kind === 'process'
        ? sequelOf(current, next, event.exit, plan.policy)
        : undefined;
    if (sequel?.next) transition.replacedAttempt = sequel.ended;
    // A change that is no change of state has no event of its own.
    if (next.sequence === current.sequence) transition.steps.pop();
    current = sequel?.next ?? next;
    transition.steps.push(current);
  }
  return current === from ? undefined : transition;
}
