import { intervalText, isFinal, type LockResource, type Policy } from '@millrace/contracts';
import type { Execution, ShownLock, Standing } from '@millrace/store';
import { sliceText } from './arbitrate.js';

export interface Wait {
  reason: string;
  waitingFor: number | null;
}

/** The store's function `group_of` says the same of the locks that it asks for. */
export function groupOf({ id, plan, taskId }: Pick<Execution, 'id' | 'plan' | 'taskId'>): string {
  return plan?.policy?.groupId ?? taskId ?? `execution-${id}`;
}

export function lockResource(lock: ShownLock): LockResource {
  const { start, end, revoked, refusal, blocker, ...shown } = lock;
  const waits = lock.version === null;
  return {
    ...shown,
    interval: intervalText(lock),
    state: waits ? 'waiting' : revoked ? 'revoked' : 'held',
    ...(waits ? lockWait(lock) : { reason: null, waitingFor: null }),
  };
}

function lockWait({ blocker, ...lock }: ShownLock): Wait {
  const waiting = `Waiting for ${lock.type === 'shared' ? 'a shared' : 'an exclusive'} lock on ${sliceText(lock)}`;
  if (!blocker) return { reason: `${waiting}.`, waitingFor: null };
  const { executionId: id, holds, lost, revoked } = blocker;
  let cause = holds ? 'holds one that overlaps' : 'is ahead in the queue';
  if (holds && revoked) cause = 'is being stopped to give way';
  if (holds && lost)
    cause = `holds one that overlaps, and is lost. Once its process is surely gone, run "millrace lock release ${id}"`;
  return { reason: `${waiting}: execution ${id} ${cause}.`, waitingFor: id };
}

/** Why an execution waits, if it does. One that runs can wait for a lock too. */
export function waitOf(execution: Execution): Wait | undefined {
  const { state, standing, plan, platform, notBefore } = execution;
  if (isFinal(state)) return undefined;
  if (standing?.check) {
    const { finding } = standing.check;
    return {
      reason: finding ? `Not ready yet: ${finding}` : 'Waiting for its readiness check.',
      waitingFor: null,
    };
  }
  const request = standing?.locks.find(({ version }) => version === null);
  if (request) return lockWait(request);
  if (state !== 'queued' || plan?.kind !== 'process' || (notBefore && notBefore > new Date()))
    return undefined;
  const { capacity } = plan.policy;
  return (
    (standing?.launchers && launcherWait(standing.launchers, plan.policy, execution)) ?? {
      reason: `Waiting for ${capacity ? `${capacity} free slots` : 'a free slot'} on the platform "${platform}".`,
      waitingFor: null,
    }
  );
}

function launcherWait(
  launchers: NonNullable<Standing['launchers']>,
  { availabilityGroup, launcherLabels, capacity }: Policy,
  { pinnedTo }: Execution,
): Wait | undefined {
  const up = launchers.filter((launcher) => launcher.up);
  if (up.some(({ rival }) => rival === null)) return undefined;
  const rival = up[0]?.rival;
  if (rival) {
    return {
      reason: `Waiting for a launcher that runs no other task of the availability group "${availabilityGroup}": execution ${rival} is one.`,
      waitingFor: rival,
    };
  }
  const reason = pinnedTo
    ? `Waiting for the launcher on ${launchers[0]?.host ?? 'its host'}, which has its working directory.`
    : `Waiting for ${launcherText(launcherLabels, capacity)}: none is running.`;
  return { reason, waitingFor: null };
}

export function launcherText(labels: string[] | undefined, capacity: number | undefined): string {
  const needs = [labels && `the labels ${labels.join(', ')}`, capacity && `${capacity} slots`];
  const list = needs.filter(Boolean).join(' and ');
  return list ? `a launcher with ${list}` : 'a launcher';
}
