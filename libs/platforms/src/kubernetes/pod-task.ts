import { buffer } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import type { V1Pod } from '@kubernetes/client-node';
import { Masker } from '../local/supervisor/masker.js';
import { resultsOf, type TaskResults } from '../local/supervisor/results.js';
import type { OutputChunk, RunningTask, TaskExit } from '../platform.js';
import { KeptOutput } from '../remote/kept-output.js';
import { type Cluster, explain, statusOf, tolerating } from './cluster.js';
import { followLog, LogCursor } from './log-reader.js';
import { LABELS, OUTPUTS_CONTAINER } from './names.js';
import { exitOf, type Interruption } from './pod-exit.js';
import {
  containerStatus,
  isOver,
  obstacleOf,
  startTime,
  timeOf,
  witnessedEnd,
} from './pod-status.js';
import { ANNOTATIONS, FINALIZER, type Limits } from './task-pod.js';
import { patchPod } from './patch-pod.js';

const RETRY_MS = 1_000;
/** The kubelet tries a pull again after 10, 20 and 40 seconds. */
const RETRYING_PATIENCE_MS = 75_000;
const LONGEST_TIMER_MS = 2 ** 31 - 1;

export interface TaskContext {
  cluster: Cluster;
  closing: AbortSignal;
  log(message: string): void;
}

/** An attempt that has a Pod. It learns of that Pod through `see`, and never asks. */
export class PodTask implements RunningTask {
  startedAt: Date | null = null;
  readonly exited: Promise<TaskExit>;
  readonly outputGrew: RunningTask['outputGrew'];
  private readonly beginning: PromiseWithResolvers<void> = Promise.withResolvers();
  /** Resolves once the task runs, or has ended without running. */
  readonly begun = this.beginning.promise;
  private readonly over = new AbortController();
  private readonly limits: Limits;
  private readonly output: KeptOutput;
  private interruption: Interruption | undefined;
  private deletedEarly = false;
  private runningSince = 0;
  private retryingSince: number | undefined;
  private alarm: NodeJS.Timeout | undefined;

  constructor(
    public pod: V1Pod,
    private readonly secrets: string[],
    private readonly context: TaskContext,
  ) {
    this.limits = JSON.parse(pod.metadata?.annotations?.[ANNOTATIONS.limits] ?? '{}') as Limits;
    this.output = new KeptOutput(this.limits.outputLimit, new Masker(secrets));
    this.outputGrew = this.output.grew;
    this.exited = this.follow();
    // Its launcher died between saying why and deleting it.
    const said = interruptionOf(pod);
    if (said && !pod.metadata?.deletionTimestamp) this.interrupt(said);
    this.see(pod, false);
  }

  see(pod: V1Pod, isGone: boolean): void {
    if (this.over.signal.aborted || pod.metadata?.uid !== this.pod.metadata?.uid) return;
    this.pod = pod;
    this.interruption ??= interruptionOf(pod);
    const isDeleted = isGone || Boolean(pod.metadata?.deletionTimestamp);
    const hasEnded = isOver(pod) && pod.spec?.nodeName;
    this.deletedEarly ||= isDeleted && !hasEnded && !containerStatus(pod)?.state?.terminated;
    const startedAt = startTime(pod);
    if (startedAt && !this.startedAt) {
      this.startedAt = new Date(startedAt);
      // The cluster's times are rounded down to seconds.
      this.runningSince = Math.min(Date.now(), startedAt + 1000);
      this.beginning.resolve();
    }
    if (isGone || isOver(pod)) this.end();
    else this.keepTime();
  }

  readOutput(fromOffset: number): OutputChunk[] {
    return this.output.read(fromOffset);
  }

  stop(): void {
    this.interrupt({ by: 'stop' });
  }

  forget(): void {
    const { core, batch, namespace } = this.context.cluster;
    const { name = '', uid, ownerReferences } = this.pod.metadata ?? {};
    const job = ownerReferences?.find(({ kind }) => kind === 'Job')?.name;
    const keep = this.limits.keep && !this.pod.metadata?.deletionTimestamp;
    void this.insist('remove', async () => {
      if (!keep)
        await core
          .deleteNamespacedPod({ namespace, name, body: { preconditions: { uid } } })
          .catch(tolerating(404));
      if (!this.limits.keep && job)
        await batch
          .deleteNamespacedJob({ namespace, name: job, propagationPolicy: 'Background' })
          .catch(tolerating(404));
      // This comes last, so that whatever is left undone can still be found. A kept Pod leaves the watch.
      const labels = { [LABELS.owner]: null };
      await patchPod(this.context.cluster, this.pod, {
        metadata: { labels, '$deleteFromPrimitiveList/finalizers': [FINALIZER] },
      });
    });
  }

  private end(): void {
    clearTimeout(this.alarm);
    this.over.abort();
    this.beginning.resolve();
  }

  private keepTime(): void {
    const due = this.nextDeadline();
    clearTimeout(this.alarm);
    if (!due || this.context.closing.aborted) return;
    const ms = due.at - Date.now();
    if (ms <= 0) due.act();
    else this.alarm = setTimeout(() => this.keepTime(), Math.min(ms, LONGEST_TIMER_MS)).unref();
  }

  private nextDeadline(): { at: number; act(): void } | undefined {
    const { pod, limits } = this;
    const graceEnd = timeOf(pod.metadata?.deletionTimestamp);
    if (graceEnd) return { at: graceEnd + limits.silentNodeMs, act: () => this.end() };
    if (containerStatus(pod)?.state?.terminated)
      return pod.spec?.containers[1] && { at: 0, act: () => this.interrupt({ by: 'done' }) };
    if (this.startedAt)
      return limits.timeoutMs === null
        ? undefined
        : {
            at: this.runningSince + limits.timeoutMs,
            act: () => this.interrupt({ by: 'timeout' }),
          };

    const obstacle = obstacleOf(pod);
    if (obstacle?.outlook === 'retry') this.retryingSince ??= Date.now();
    const latest = (timeOf(pod.metadata?.creationTimestamp) ?? 0) + 1000 + limits.startTimeoutMs;
    const ats = { never: 0, retry: (this.retryingSince ?? 0) + RETRYING_PATIENCE_MS, wait: latest };
    const reason =
      obstacle?.reason ?? `The Pod did not start within ${limits.startTimeoutMs / 1000} s.`;
    return {
      at: Math.min(latest, ats[obstacle?.outlook ?? 'wait']),
      act: () => this.interrupt({ by: 'start', reason }),
    };
  }

  private interrupt(interruption: Interruption): void {
    if (this.interruption || this.over.signal.aborted) return;
    const hasEnded = containerStatus(this.pod)?.state?.terminated;
    if (hasEnded && interruption.by !== 'done') return;
    this.interruption = interruption;
    const { core, namespace } = this.context.cluster;
    const { name = '', uid } = this.pod.metadata ?? {};
    const annotations = { [ANNOTATIONS.interruption]: JSON.stringify(interruption) };
    void this.insist('stop', async () => {
      await patchPod(this.context.cluster, this.pod, { metadata: { annotations } });
      await core.deleteNamespacedPod({ namespace, name, body: { preconditions: { uid } } });
    });
  }

  private async follow(): Promise<TaskExit> {
    const { cluster, closing } = this.context;
    await this.begun;
    if (this.startedAt) {
      const problem = await followLog(cluster, {
        pod: this.pod.metadata?.name ?? '',
        cursor: new LogCursor(),
        write: (bytes) => this.output.write(bytes),
        over: this.over.signal,
        isNodeSilent: () => !containerStatus(this.pod)?.state?.terminated,
        closing,
      });
      if (problem)
        this.output.write(Buffer.from(`\n[The rest of the log cannot be read: ${problem}]\n`));
    }
    const results = await this.results();
    // A launcher that lets go has seen no end.
    if (closing.aborted) return new Promise(() => undefined);
    this.output.end();
    const { interruption, deletedEarly } = this;
    const exit = exitOf(this.pod, { interruption, deletedEarly, results });
    return 'reason' in exit
      ? { ...exit, reason: new Masker(this.secrets).whole(exit.reason) }
      : exit;
  }

  private async results(): Promise<TaskResults> {
    const { message } = witnessedEnd(this.pod) ?? {};
    const exitMessage = message ? Buffer.from(message) : undefined;
    const [outputs] = await Promise.allSettled([this.outputs()]);
    return resultsOf((file) => {
      if (file === 'MILLRACE_EXIT_MESSAGE_FILE') return exitMessage;
      if (outputs.status === 'fulfilled') return outputs.value;
      throw new Error(explain(outputs.reason));
    }, new Masker(this.secrets));
  }

  private async outputs(): Promise<Buffer | undefined> {
    const { cluster, closing } = this.context;
    const sidecar = containerStatus(this.pod, OUTPUTS_CONTAINER);
    const report = sidecar?.state?.terminated?.message;
    if (!this.startedAt || !sidecar || report === 'none') return undefined;
    if (report !== 'some') throw new Error(`the container ${OUTPUTS_CONTAINER} could not read it`);
    for (let tries = 1; ; tries++) {
      try {
        return await buffer(
          await cluster.log(
            this.pod.metadata?.name ?? '',
            { container: OUTPUTS_CONTAINER },
            closing,
          ),
        );
      } catch (error) {
        if ((statusOf(error) ?? 500) < 429 || tries === 30) throw error;
        await sleep(RETRY_MS, null, { signal: closing });
      }
    }
  }

  /** Repeats some work on the Pod until it is done, or the Pod is gone. */
  private async insist(verb: string, work: () => Promise<void>): Promise<void> {
    const { closing, log } = this.context;
    for (let first = true; !closing.aborted; first = false) {
      try {
        return await work();
      } catch (error) {
        // The last two say that the name now belongs to another Pod.
        if ([404, 409, 422].includes(statusOf(error) ?? 0)) return;
        if (first)
          log(
            `Cannot ${verb} the Pod ${this.pod.metadata?.name}, and will keep trying: ${explain(error)}`,
          );
        await sleep(RETRY_MS, null, { signal: closing }).catch(() => null);
      }
    }
  }
}

function interruptionOf({ metadata }: V1Pod): Interruption | undefined {
  const written = metadata?.annotations?.[ANNOTATIONS.interruption];
  return written ? (JSON.parse(written) as Interruption) : undefined;
}
