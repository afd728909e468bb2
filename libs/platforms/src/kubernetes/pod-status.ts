// What a Pod's status says of the app in it.
import type { V1ContainerStateTerminated, V1ContainerStatus, V1Pod } from '@kubernetes/client-node';
import { MAIN_CONTAINER } from './names.js';

/** The runtime could not start the container's command. */
const START_ERRORS = ['StartError', 'ContainerCannotRun'];
/** The kubelet and containerd make up an exit code for a container of which they have lost track. */
const LOST_TRACK = ['ContainerStatusUnknown', 'Unknown'];
const USUAL_WAITS = ['ContainerCreating', 'PodInitializing'];

/** How long a deleted Pod's node may be silent, counted from the end of the grace period. */
export const SILENT_NODE_MS = 300_000;

export interface Obstacle {
  reason: string;
  /** `wait` may pass by itself, `retry` fails again and again, and `never` cannot pass. */
  outlook: 'wait' | 'retry' | 'never';
}

export function containerStatus(pod: V1Pod, name = MAIN_CONTAINER): V1ContainerStatus | undefined {
  return allContainers(pod).find((each) => each.name === name);
}

function allContainers({ status }: V1Pod): V1ContainerStatus[] {
  return [...(status?.initContainerStatuses ?? []), ...(status?.containerStatuses ?? [])];
}

/** A list gives dates, and the watch text. */
export function timeOf(time: Date | string | null | undefined): number | undefined {
  return (time && new Date(time).getTime()) || undefined;
}

export function startTime(pod: V1Pod): number | undefined {
  const { running, terminated } = containerStatus(pod)?.state ?? {};
  if (START_ERRORS.includes(terminated?.reason ?? '')) return undefined;
  return timeOf((running ?? terminated)?.startedAt);
}

/** How the app ended, if its node saw that. */
export function witnessedEnd(pod: V1Pod): V1ContainerStateTerminated | undefined {
  const ended = containerStatus(pod)?.state?.terminated;
  return LOST_TRACK.includes(ended?.reason ?? '') ? undefined : ended;
}

/** Nothing in it runs, and nothing will. */
export function isOver({ metadata, spec, status }: V1Pod): boolean {
  if (metadata?.deletionTimestamp && !spec?.nodeName) return true;
  return status?.phase === 'Succeeded' || status?.phase === 'Failed';
}

/** What keeps the app from running, if its Pod says. */
export function obstacleOf(pod: V1Pod): Obstacle | undefined {
  for (const { name, image, state } of allContainers(pod)) {
    const { reason = '', message = '' } = state?.waiting ?? {};
    if (!reason || USUAL_WAITS.includes(reason)) continue;
    const what = /Image/.test(reason)
      ? `The image ${image} cannot be pulled`
      : `The container ${name} cannot start`;
    return {
      reason: sentence(`${what} (${reason})`, message),
      outlook: ['InvalidImageName', 'ErrImageNeverPull'].includes(reason) ? 'never' : 'retry',
    };
  }
  const scheduling = pod.status?.conditions?.find(({ type }) => type === 'PodScheduled');
  return scheduling?.reason === 'Unschedulable'
    ? { reason: sentence('The Pod cannot be scheduled', scheduling.message), outlook: 'wait' }
    : undefined;
}

/** Why the cluster ended the Pod, if it did. */
export function disruptionOf(pod: V1Pod): string | undefined {
  const { reason, message, conditions } = pod.status ?? {};
  if (reason === 'Evicted') return sentence('The Pod was evicted', message);
  const target = conditions?.find(
    ({ type, status }) => type === 'DisruptionTarget' && status === 'True',
  );
  if (target) return sentence(`The Pod was evicted (${target.reason})`, target.message);
  return reason && sentence(`The node ended the Pod (${reason})`, message);
}

export function outOfMemory(pod: V1Pod): string {
  const limit = pod.spec?.containers.find(({ name }) => name === MAIN_CONTAINER)?.resources?.limits
    ?.memory;
  return `It ran out of memory and was killed${limit ? `, at a limit of ${limit}` : ''}.`;
}

/** Why a Pod that is over never ran its app, if a container is to blame. */
export function startFailureOf(pod: V1Pod): string | undefined {
  const main = containerStatus(pod)?.state?.terminated;
  if (START_ERRORS.includes(main?.reason ?? ''))
    return sentence('The container cannot start', main?.message);
  const init = pod.status?.initContainerStatuses?.find(({ state }) => state?.terminated?.exitCode);
  const { exitCode, message } = init?.state?.terminated ?? {};
  return init && sentence(`The init container ${init.name} exited with code ${exitCode}`, message);
}

export function sentence(start: string, detail?: string): string {
  const text = detail?.trim() ? `${start}: ${detail.trim()}` : start;
  return text.replace(/\s+/g, ' ').replace(/\.?$/, '.');
}
