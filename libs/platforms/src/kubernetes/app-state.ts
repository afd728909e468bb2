import type { V1Pod } from '@kubernetes/client-node';
import type { AppObserver } from '../app-platform.js';
import { containerStatus, obstacleOf, outOfMemory } from './pod-status.js';

/** The result is told of an instance's Pod at each change, and tells the observer. */
export function stateReporter(
  observer: Pick<AppObserver, 'up' | 'down'>,
  attributes: Record<string, string>,
): (pod: V1Pod) => void {
  let readyRun = '';
  return (pod) => {
    const { ready, restartCount = 0, state, lastState } = containerStatus(pod) ?? {};
    const { podIP: host = '', conditions } = pod.status ?? {};
    const node = pod.spec?.nodeName ?? '';
    const run = `${pod.metadata?.uid} ${restartCount}`;
    // A silent node reports nothing of its containers, so the cluster changes only this condition.
    const unready = conditions?.find(({ type, status }) => type === 'Ready' && status !== 'True');
    if (ready && !unready) {
      readyRun = run;
      return observer.up({ host, pod: pod.metadata?.name ?? '', node, ...attributes });
    }
    if (state?.running && run === readyRun) {
      const cause = ready ? (unready?.message ?? `${node} is not ready`) : 'its probe fails';
      return observer.down(`The Pod is no longer ready: ${cause}.`, restartCount);
    }
    const ended = state?.terminated ?? lastState?.terminated;
    const reason = ended
      ? ended.reason === 'OOMKilled'
        ? outOfMemory(pod)
        : `It exited with code ${ended.exitCode}.`
      : obstacleOf(pod)?.reason;
    // The kubelet counts a restart only once it has happened.
    if (reason) observer.down(reason, restartCount + (ended && !state?.running ? 1 : 0));
  };
}
