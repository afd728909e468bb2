import { mkdirSync, mkdtempSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import type {
  V1Container,
  V1ContainerState,
  V1ContainerStatus,
  V1Pod,
  V1PodSpec,
  V1PodStatus,
} from '@kubernetes/client-node';
import type { KubernetesApi } from './api.js';
import { messageFileIn, PlayedContainer } from './played-container.js';

const RESTART_MS = 300;

/** Each image's entry point. Any other image cannot be pulled. */
export type Images = Map<string, string[]>;

class Waiting extends Error {
  constructor(
    readonly reason: string,
    message: string,
  ) {
    super(message);
  }
}

/**
 * Does for one Pod what a kubelet does: init containers, sidecars, the first container, restarts and
 * graceful deletion. There are no mounts, so a variable that names a mounted path is given a real one.
 */
export class PlayedPod {
  readonly containers = new Map<string, PlayedContainer>();
  private readonly statuses = new Map<string, V1ContainerStatus>();
  private readonly ending = Promise.withResolvers<number>();
  private readonly spec: V1PodSpec;
  private readonly path: string;
  private readonly finished: Promise<void>;
  private isEnding = false;
  private isDead = false;
  private verdict: Pick<V1PodStatus, 'reason' | 'message'> = {};

  constructor(
    readonly pod: V1Pod,
    private readonly api: KubernetesApi,
    private readonly images: Images,
    private readonly folder: string,
  ) {
    this.spec = pod.spec as V1PodSpec;
    this.path = `/api/v1/namespaces/${pod.metadata?.namespace}/pods/${pod.metadata?.name}`;
    this.finished = this.run();
  }

  /** Ends it as under the node's memory pressure. */
  evict(): void {
    this.verdict = { reason: 'Evicted', message: 'The node was low on resource: memory.' };
    this.end(0);
  }

  killForMemory(): void {
    const main = this.containers.get(this.spec.containers[0]?.name ?? '');
    if (main) main.reason = 'OOMKilled';
    main?.kill();
  }

  /** Ends it as a node that loses its power does, without a word to the API server. */
  async die(): Promise<void> {
    this.isDead = true;
    await this.abandon();
    this.containers.clear();
  }

  async delete(graceSeconds: number): Promise<void> {
    if (this.isEnding) return;
    this.end(graceSeconds);
    await this.finished;
    const body = { gracePeriodSeconds: 0, preconditions: { uid: this.pod.metadata?.uid } };
    await this.api.call('DELETE', this.path, body).catch(() => undefined);
  }

  abandon(): Promise<unknown> {
    this.end(0);
    for (const container of this.containers.values()) container.kill();
    return this.finished;
  }

  private end(graceSeconds: number): void {
    this.isEnding = true;
    this.ending.resolve(graceSeconds);
  }

  private async run(): Promise<void> {
    const { initContainers = [], containers, restartPolicy } = this.spec;
    const main = containers[0] as V1Container;
    const sidecars = initContainers.filter((each) => each.restartPolicy === 'Always');
    let exitCode: number | undefined = 0;
    for (const init of initContainers) {
      if (exitCode !== 0) break;
      if (!sidecars.includes(init)) exitCode = await this.runToEnd(init, 'Pending');
      else await (await this.begin(init))?.untilItHandlesTerm();
    }
    if (exitCode === 0) exitCode = await this.runToEnd(main, 'Running');
    while (restartPolicy === 'Always' && !this.isEnding) {
      const { state: lastState, restartCount = 0 } = this.statuses.get(main.name) ?? {};
      this.note(main, { waiting: { reason: 'CrashLoopBackOff' } }, { lastState });
      await this.report('Running');
      await sleep(RESTART_MS);
      this.note(main, {}, { restartCount: restartCount + 1 });
      exitCode = await this.runToEnd(main, 'Running');
    }
    for (const sidecar of sidecars.toReversed()) {
      const container = this.containers.get(sidecar.name);
      await container?.stop(2);
      if (container) this.note(sidecar, { terminated: await container.ended });
    }
    if (!this.statuses.get(main.name)?.state?.terminated)
      this.note(main, { terminated: { exitCode: 137, reason: 'ContainerStatusUnknown' } });
    await this.report(exitCode === 0 && !this.verdict.reason ? 'Succeeded' : 'Failed');
  }

  private async runToEnd(spec: V1Container, phase: string): Promise<number | undefined> {
    const container = await this.begin(spec);
    if (!container) return undefined;
    void this.ending.promise.then((graceSeconds) => container.stop(graceSeconds));
    if (container.pid) await this.report(phase);
    const terminated = await container.ended;
    this.note(spec, { terminated });
    return terminated.exitCode;
  }

  private async begin(spec: V1Container): Promise<PlayedContainer | undefined> {
    while (!this.isEnding) {
      try {
        const container = await this.create(spec);
        this.containers.set(spec.name, container);
        this.note(spec, { running: { startedAt: container.startedAt } });
        return container;
      } catch (error) {
        const reason = error instanceof Waiting ? error.reason : 'CreateContainerConfigError';
        const isNews = this.statuses.get(spec.name)?.state?.waiting?.reason !== reason;
        this.note(spec, { waiting: { reason, message: (error as Error).message } });
        if (isNews) await this.report('Pending');
        await Promise.race([sleep(RESTART_MS), this.ending.promise]);
      }
    }
    return undefined;
  }

  private async create(spec: V1Container): Promise<PlayedContainer> {
    const entryPoint = this.images.get(spec.image ?? '');
    if (!entryPoint)
      throw new Waiting('ErrImagePull', `failed to resolve reference "${spec.image}": not found`);
    mkdirSync(this.folder, { recursive: true });
    const folder = mkdtempSync(join(this.folder, 'container-'));
    const mounts = new Map([[spec.terminationMessagePath ?? '', messageFileIn(folder)]]);
    for (const { name, mountPath } of spec.volumeMounts ?? []) {
      mkdirSync(join(this.folder, name), { recursive: true });
      mounts.set(mountPath, join(this.folder, name));
    }
    const env = await this.variables(spec);
    for (const [name, value] of Object.entries(env))
      for (const [inside, real] of mounts)
        if (value.startsWith(inside)) env[name] = real + value.slice(inside.length);
    const words = [...(spec.command ?? entryPoint), ...(spec.args ?? [])];
    return new PlayedContainer(
      words.map((word) => expanded(word, env)),
      env,
      folder,
    );
  }

  private async variables({
    env = [],
    envFrom = [],
  }: V1Container): Promise<Record<string, string>> {
    const fetched = new Map<string, Promise<Record<string, string>>>();
    const dataOf = (kind: 'secrets' | 'configmaps', name = ''): Promise<Record<string, string>> =>
      fetched.getOrInsertComputed(`${kind}/${name}`, async (path) => {
        const { data = {} } = await this.api.call<{ data?: Record<string, string> }>(
          'GET',
          `/api/v1/namespaces/${this.pod.metadata?.namespace}/${path}`,
        );
        const encoding = kind === 'secrets' ? 'base64' : 'utf8';
        return Object.fromEntries(
          Object.entries(data).map(([key, value]) => [
            key,
            Buffer.from(value, encoding).toString(),
          ]),
        );
      });
    const all: Record<string, string> = { PATH: '/usr/bin:/bin' };
    for (const { secretRef, configMapRef } of envFrom)
      Object.assign(
        all,
        await dataOf(secretRef ? 'secrets' : 'configmaps', (secretRef ?? configMapRef)?.name),
      );
    for (const { name, value = '', valueFrom } of env) {
      const reference = valueFrom?.secretKeyRef ?? valueFrom?.configMapKeyRef;
      all[name] = reference
        ? ((await dataOf(valueFrom?.secretKeyRef ? 'secrets' : 'configmaps', reference.name))[
            reference.key
          ] ?? '')
        : expanded(value, all);
    }
    return all;
  }

  private note(
    { name, image = '' }: V1Container,
    state: V1ContainerState,
    more: Partial<V1ContainerStatus> = {},
  ): void {
    const known = { name, image, imageID: '', restartCount: 0, ...this.statuses.get(name) };
    this.statuses.set(name, { ...known, ...more, state, ready: Boolean(state.running) });
  }

  private async report(phase: string): Promise<void> {
    if (this.isDead) return;
    const of = (containers: V1Container[] = []): V1ContainerStatus[] =>
      containers.flatMap(({ name }) => this.statuses.get(name) ?? []);
    const status: V1PodStatus = {
      phase,
      ...this.verdict,
      podIP: '127.0.0.1',
      initContainerStatuses: of(this.spec.initContainers),
      containerStatuses: of(this.spec.containers),
    };
    // The Pod may be gone, and so may the API server.
    await this.api
      .call('PATCH', `${this.path}/status`, { metadata: { uid: this.pod.metadata?.uid }, status })
      .catch(() => undefined);
  }
}

/** Kubernetes' rule: `$$` is one dollar sign, and `$(NAME)` a variable if there is one. */
function expanded(text: string, env: Record<string, string>): string {
  return text.replace(/\$\$|\$\(([^)]*)\)/g, (all, name?: string) =>
    name === undefined ? '$' : (env[name] ?? all),
  );
}
