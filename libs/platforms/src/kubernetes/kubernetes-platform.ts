import { setMaxListeners } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import type { Account } from '@millrace/settings';
import { EMPTY } from 'rxjs';
import type { AdapterContext } from '../adapters.js';
import type { AttemptId, ContainerSpec, Platform, RunningTask } from '../platform.js';
import { Cluster, explain, explained, statusOf, tolerating } from './cluster.js';
import { createSecret } from './create-secret.js';
import { attemptOf, keyOf, LABELS, ownerOf } from './names.js';
import { podOptions } from './options.js';
import { patchPod } from './patch-pod.js';
import { sentence } from './pod-status.js';
import { PodTask, type TaskContext } from './pod-task.js';
import { PodWatch } from './pod-watch.js';
import { GATE, type TaskObjects, taskObjects } from './task-pod.js';

const QUOTA_PAUSE_MS = 2_000;

/** The attempt has not started, and this launcher will not start it. */
class Refusal extends Error {}

/** Runs each attempt in one Pod, which is also the only record of it. */
export class KubernetesPlatform implements Platform<ContainerSpec> {
  private readonly owner: string;
  private readonly pods: PodWatch;
  private readonly tasks = new Map<string, { task: PodTask; uid: string | undefined }>();
  private readonly closing = new AbortController();
  private readonly context: TaskContext;

  constructor(
    private readonly account: Account<'kubernetes'>,
    { installationId, log }: Pick<AdapterContext, 'installationId' | 'log'>,
  ) {
    const cluster = new Cluster(account);
    setMaxListeners(0, this.closing.signal);
    this.context = { cluster, log, closing: this.closing.signal };
    this.owner = ownerOf('tasks', installationId, account.name);
    this.pods = new PodWatch(cluster, `${LABELS.owner}=${this.owner}`, log);
    this.pods.onRelist(() => this.lookForMissed());
  }

  async start(
    spec: ContainerSpec,
    stopped = new AbortController().signal,
    isUnfinished = async (): Promise<boolean> => true,
  ): Promise<RunningTask> {
    const options = podOptions(spec.deployerProperties, this.account.deployerProperties);
    const objects = taskObjects(spec, options, this.owner);
    const key = keyOf(spec);
    let pod: V1Pod | undefined;
    try {
      await this.pods.ready().catch(refuse);
      pod = chosen(this.pods.known(key)) ?? (await this.create(key, objects, stopped));
      if (isGated(pod) && !stopped.aborted) {
        await createSecret(this.context.cluster, objects, {
          ...pod,
          apiVersion: 'v1',
          kind: 'Pod',
        }).catch(refuse);
        // An earlier Pod of this name is removed only once its result is stored. So if the attempt
        // is unfinished now, there was none, however long this launcher has been frozen.
        if (!(await isUnfinished())) throw new Refusal('The attempt has ended already.');
        if (!stopped.aborted)
          await patchPod(this.context.cluster, pod, {
            spec: { schedulingGates: [{ name: GATE, $patch: 'delete' }] },
          }).catch(tolerating(404));
      }
    } catch (error) {
      if (!(error instanceof Refusal)) return explained(Promise.reject(error));
      const gated = pod && this.track(key, pod, spec.secrets);
      return notStarted(error.message, () => gated?.forget());
    }
    return this.begun(this.track(key, pod, spec.secrets), stopped);
  }

  async attach(
    attempt: AttemptId,
    _claimedAt: Date,
    stopped = new AbortController().signal,
    secrets = (): string[] => [],
  ): Promise<RunningTask | 'never-started'> {
    const key = keyOf(attempt);
    await explained(this.pods.ready());
    const known = chosen(this.pods.known(key));
    const pod = known && !isGated(known) ? known : chosen(await explained(this.pods.read(key)));
    if (!pod || (isGated(pod) && !stopped.aborted)) return 'never-started';
    return this.begun(this.track(key, pod, secrets()), stopped);
  }

  async attempts(): Promise<AttemptId[]> {
    await explained(this.pods.ready());
    return this.pods.keys().map(attemptOf);
  }

  async leftovers(): Promise<number[]> {
    return [];
  }

  async removeLeftovers(): Promise<void> {}

  async close(): Promise<void> {
    this.closing.abort();
    await this.pods.close();
  }

  /** Resolves to the attempt's Pod, also if another launcher or an earlier try made it. */
  private async create(key: string, objects: TaskObjects, stopped: AbortSignal): Promise<V1Pod> {
    const { core, batch, namespace } = this.context.cluster;
    const deadline = Date.now() + objects.limits.startTimeoutMs;
    for (;;) {
      try {
        if (!objects.job) return await core.createNamespacedPod({ namespace, body: objects.pod });
        await batch.createNamespacedJob({ namespace, body: objects.job });
        break;
      } catch (error) {
        // A quota's counter can conflict too.
        if (statusOf(error) === 409 && /already exists/.test(explain(error))) break;
        if (!/exceeded quota/.test(explain(error)) || Date.now() > deadline || stopped.aborted)
          refuse(error);
        await sleep(QUOTA_PAUSE_MS, null, { signal: this.closing.signal });
      }
    }
    const pod = objects.job ? await this.podOfJob(key, deadline, stopped) : undefined;
    const found = pod ?? chosen(await this.pods.read(key));
    if (found) return found;
    if (!objects.job) throw new Refusal(`The name ${objects.name} is taken by another Pod.`);
    const complaint = await this.context.cluster.complaintAbout(objects.name);
    await batch
      .deleteNamespacedJob({ namespace, name: objects.name, propagationPolicy: 'Background' })
      .catch(tolerating(404));
    throw new Refusal(sentence(`The Job ${objects.name} made no Pod`, complaint));
  }

  private async podOfJob(
    key: string,
    deadline: number,
    stopped: AbortSignal,
  ): Promise<V1Pod | undefined> {
    const found = new AbortController();
    const until = AbortSignal.any([found.signal, stopped, this.closing.signal]);
    this.pods.listen(key, () => found.abort(), until);
    if (this.pods.known(key).length === 0)
      await sleep(Math.max(0, deadline - Date.now()), null, { signal: until }).catch(() => null);
    found.abort();
    this.closing.signal.throwIfAborted();
    return chosen(this.pods.known(key));
  }

  private track(key: string, pod: V1Pod, secrets: string[]): PodTask {
    const uid = pod.metadata?.uid;
    const tracked = this.tasks.get(key);
    if (tracked && tracked.uid === uid) return tracked.task;
    // The watch may be ahead of the reply that gave this Pod, and will send nothing older than it has.
    const latest = this.pods.known(key).find(({ metadata }) => metadata?.uid === uid);
    const task = new PodTask(latest ?? pod, secrets, this.context);
    const gone = new AbortController();
    this.tasks.set(key, { task, uid });
    this.pods.listen(
      key,
      (seen, isGone) => {
        task.see(seen, isGone);
        if (!isGone || seen.metadata?.uid !== uid) return;
        gone.abort();
        if (this.tasks.get(key)?.task === task) this.tasks.delete(key);
      },
      gone.signal,
    );
    return task;
  }

  private async begun(task: PodTask, stopped: AbortSignal): Promise<RunningTask> {
    if (stopped.aborted) task.stop();
    stopped.addEventListener('abort', () => task.stop());
    await task.begun;
    return task;
  }

  private lookForMissed(): void {
    for (const [key, { task }] of this.tasks) {
      if (this.pods.known(key).length > 0) continue;
      this.pods.read(key).then(
        (pods) => pods.length === 0 && task.see(task.pod, true),
        () =>
          this.closing.signal.aborted ||
          setTimeout(() => this.lookForMissed(), QUOTA_PAUSE_MS).unref(),
      );
    }
  }
}

function isGated({ spec, metadata }: V1Pod): boolean {
  return (
    !metadata?.deletionTimestamp &&
    Boolean(spec?.schedulingGates?.some(({ name }) => name === GATE))
  );
}

/** Should a Job make a second Pod, that one stays gated. */
function chosen(pods: V1Pod[]): V1Pod | undefined {
  return pods.find((pod) => !isGated(pod)) ?? pods[0];
}

/** Rethrows an error, as a `Refusal` if trying again cannot help. */
function refuse(error: unknown): never {
  if (![400, 401, 403, 404, 413, 422].includes(statusOf(error) ?? 0)) throw error;
  throw new Refusal(sentence('Kubernetes refused the task', explain(error)));
}

function notStarted(reason: string, forget: () => void): RunningTask {
  return {
    startedAt: null,
    exited: Promise.resolve({ outcome: 'not-started', at: new Date(), reason }),
    outputGrew: EMPTY,
    readOutput: () => [],
    stop: () => undefined,
    forget,
  };
}
