import type { V1Pod } from '@kubernetes/client-node';
import type { TaskResults } from '../local/supervisor/results.js';
import type { TaskExit } from '../platform.js';
import { codeOrSignal } from '../remote/exit-status.js';
import {
  containerStatus,
  disruptionOf,
  isOver,
  outOfMemory,
  startFailureOf,
  startTime,
  timeOf,
  witnessedEnd,
} from './pod-status.js';

/** Why a launcher deletes a Pod. With `done`, only containers that others added were still running. */
export type Interruption = { by: 'stop' | 'timeout' | 'done' } | { by: 'start'; reason: string };

export interface Witnessed {
  interruption: Interruption | undefined;
  /** It was seen to be deleted before its app had ended. */
  deletedEarly: boolean;
  results: TaskResults;
}

const DELETED = 'The Pod was deleted.';

/** How a task ended, from the last that is known of its Pod. */
export function exitOf(pod: V1Pod, { interruption, deletedEarly, results }: Witnessed): TaskExit {
  const ended = containerStatus(pod)?.state?.terminated;
  const externalId = `Pod ${pod.metadata?.name}`;
  const common = { at: new Date(timeOf(ended?.finishedAt) ?? Date.now()), externalId };
  const gaveUp = interruption?.by === 'start' ? interruption.reason : undefined;
  const deleted = deletedEarly || wasDeletedEarly(pod) ? DELETED : undefined;
  if (!isOver(pod) && pod.spec?.nodeName && !ended)
    return {
      ...common,
      outcome: 'unknown',
      reason:
        gaveUp ??
        `${disruptionOf(pod) ?? DELETED} Its node ${pod.spec.nodeName} has not confirmed that it stopped.`,
    };
  if (!startTime(pod) && !containerStatus(pod)?.lastState?.terminated) {
    const reason =
      gaveUp ??
      disruptionOf(pod) ??
      deleted ??
      startFailureOf(pod) ??
      'The Pod ended before its task started.';
    return { ...common, outcome: 'not-started', reason };
  }

  const isLate = pod.status?.reason === 'DeadlineExceeded';
  const by = interruption?.by ?? (isLate ? 'timeout' : null);
  const interruptedBy = by === 'stop' || by === 'timeout' ? by : null;
  const witnessed = witnessedEnd(pod);
  const cause = gaveUp ?? disruptionOf(pod) ?? deleted;
  const failure =
    ended?.reason === 'OOMKilled'
      ? outOfMemory(pod)
      : witnessed
        ? by === 'done'
          ? undefined
          : cause
        : (cause ?? 'Its node lost track of the container.');
  return {
    ...common,
    outcome: 'exited',
    ...(witnessed ? codeOrSignal(witnessed.exitCode) : { code: null, signal: null }),
    interruptedBy,
    ...((!interruptedBy || !witnessed) && failure && { failure }),
    ...results,
  };
}

/** A Pod that was deleted after its task had ended by itself keeps its result. */
function wasDeletedEarly(pod: V1Pod): boolean {
  const { deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata ?? {};
  const dueAt = timeOf(deletionTimestamp);
  if (!dueAt) return false;
  const ended = containerStatus(pod)?.state?.terminated;
  if (!ended) return startFailureOf(pod) === undefined;
  const askedAt = dueAt - deletionGracePeriodSeconds * 1000;
  return (
    askedAt < (timeOf(ended.finishedAt) ?? Infinity) || codeOrSignal(ended.exitCode).signal !== null
  );
}
