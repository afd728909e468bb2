import { isFinal } from '@millrace/contracts';
import type { GraphStep, Progress } from '@millrace/store';
import type { RunnerOptions } from './runner-options.js';

type Limits = Pick<RunnerOptions, 'maxWaitMs' | 'maxStartWaitMs'>;

export interface Circumstances {
  now: Date;
  /** The run, or its job, was asked to stop. */
  stopping: boolean;
  limits: Limits;
}

/** A lost child whose launcher may still return with its true result. */
export function mayStillRun({ state, launcherId }: Progress): boolean {
  return state === 'lost' && launcherId !== null;
}

export function firstDeadline(launchedAt: Date, limits: Limits): Date | null {
  const ms = Math.min(limits.maxWaitMs ?? Infinity, limits.maxStartWaitMs ?? Infinity);
  return ms === Infinity ? null : new Date(launchedAt.getTime() + ms);
}

/**
 * What a step becomes, given its child as it is now; the same object if nothing has changed. One
 * that comes back with a reason and no outcome has timed out, and its child is to be stopped.
 */
export function judgeStep(
  step: GraphStep,
  child: Progress | null,
  { now, stopping, limits }: Circumstances,
): GraphStep {
  if (step.outcome) return step;
  if (!child) return unknown(step, 'Its execution was removed.', stopping);
  if (isFinal(child.state) && !mayStillRun(child)) return ended(step, child, stopping);
  const timed =
    step.deadline && step.deadline <= now ? afterDeadline(step, child, now, limits) : step;
  // Nobody can stop a lost child, so only the wait for it ends.
  const givesUp = mayStillRun(child) && (stopping || timed.reason !== null);
  return givesUp ? ended(timed, child, stopping) : timed;
}

function afterDeadline(step: GraphStep, child: Progress, now: Date, limits: Limits): GraphStep {
  const { maxWaitMs, maxStartWaitMs } = limits;
  const waitedMs = now.getTime() - step.launchedAt.getTime();
  const timedOut = (reason: string): GraphStep => ({ ...step, deadline: null, reason });
  if (maxStartWaitMs && waitedMs >= maxStartWaitMs && !hasStarted(child))
    return timedOut(
      `Timed out: it did not start within max-start-wait-time (${maxStartWaitMs} ms).`,
    );
  if (maxWaitMs && waitedMs >= maxWaitMs)
    return timedOut(`Timed out: it did not end within max-wait-time (${maxWaitMs} ms).`);
  return { ...step, deadline: firstDeadline(step.launchedAt, { maxWaitMs, maxStartWaitMs: null }) };
}

export function hasStarted({ startedAt, attempt }: Progress): boolean {
  return startedAt !== null || attempt > 1;
}

function ended(step: GraphStep, child: Progress, stopping: boolean): GraphStep {
  if (child.state === 'lost')
    return unknown(step, [step.reason, child.reason].filter(Boolean).join(' '), stopping);
  const completed = child.state === 'completed';
  // What a child says as it is being stopped must not route the run as if it had finished.
  const ignored = step.ignoreExitMessage || child.state === 'stopped';
  const wasStopped = stopping && child.state === 'stopped' && step.reason === null;
  return {
    ...step,
    status: completed ? 'COMPLETED' : wasStopped ? 'STOPPED' : 'FAILED',
    deadline: null,
    reason: completed ? null : (step.reason ?? child.reason),
    outcome: {
      exitCode: child.exitCode,
      exitMessage: ignored ? null : child.exitMessage,
      outputs: child.outputs ?? {},
    },
  };
}

function unknown(step: GraphStep, reason: string, stopping: boolean): GraphStep {
  const outcome = { exitCode: null, exitMessage: null, unknown: true, outputs: {} };
  return { ...step, status: stopping ? 'STOPPED' : 'FAILED', deadline: null, reason, outcome };
}
