import { EventEmitter } from 'node:events';
import { ListWatch, type V1Pod, type V1PodList, Watch } from '@kubernetes/client-node';
import { type Cluster, explain } from './cluster.js';
import { LABELS } from './names.js';

const RETRY_MS = 1_000;

/**
 * The client's watch reports every failure to `done` but one: a login that fails, such as a plugin's.
 * On a reconnection nothing would catch that, and it would end the process.
 */
class LoginSafeWatch extends Watch {
  override watch(
    ...[path, query, onEvent, done]: Parameters<Watch['watch']>
  ): Promise<AbortController> {
    return super.watch(path, query, onEvent, done).catch((error: unknown) => {
      done(error);
      return new AbortController();
    });
  }
}

export type PodListener = (pod: V1Pod, isGone: boolean) => void;

/** One watch on all the Pods of an account. They are told apart by the label `millrace/key`. */
export class PodWatch {
  private readonly pods = new Map<string, Map<string, V1Pod>>();
  private readonly news = new EventEmitter().setMaxListeners(0);
  private readonly watch: ListWatch<V1Pod>;
  private readonly listed: PromiseWithResolvers<void> = Promise.withResolvers();
  private failure: { error: unknown } | undefined;
  private retry: NodeJS.Timeout | undefined;
  private closed = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly selector: string,
    private readonly log: (message: string) => void,
  ) {
    const path = `/api/v1/namespaces/${cluster.namespace}/pods`;
    // It resumes after a disconnection, and lists again when its resource version has expired.
    this.watch = new ListWatch(
      path,
      new LoginSafeWatch(cluster.config),
      () => this.list(),
      false,
      selector,
    );
    this.watch.on('add', (pod) => this.take(pod, false));
    this.watch.on('update', (pod) => this.take(pod, false));
    this.watch.on('delete', (pod) => this.take(pod, true));
    this.watch.on('error', (error) => this.fail(error));
    this.start();
  }

  /** Rejects if the Pods could not even be listed. */
  async ready(): Promise<void> {
    await this.listed.promise;
    if (this.failure && !this.watch.latestResourceVersion()) throw this.failure.error;
  }

  keys(): string[] {
    return [...this.pods.keys()];
  }

  known(key: string): V1Pod[] {
    return [...(this.pods.get(key)?.values() ?? [])];
  }

  /** Asks the API server, for when a stale answer would mislead. */
  async read(key: string): Promise<V1Pod[]> {
    const { core, namespace } = this.cluster;
    const labelSelector = `${this.selector},${LABELS.key}=${key}`;
    return (await core.listNamespacedPod({ namespace, labelSelector })).items;
  }

  /** Tells of each change until the signal fires. */
  listen(key: string, listener: PodListener, until: AbortSignal): void {
    if (until.aborted) return;
    this.news.on(key, listener);
    until.addEventListener('abort', () => this.news.off(key, listener));
  }

  /** A Pod that came and went while the watch was down is in no list and no event. */
  onRelist(listener: () => void): void {
    this.news.on(RELISTED, listener);
  }

  async close(): Promise<void> {
    this.closed = true;
    clearTimeout(this.retry);
    await this.watch.stop();
  }

  private start(): void {
    this.retry = undefined;
    this.watch.start().catch((error: unknown) => this.fail(error));
  }

  private async list(): Promise<V1PodList> {
    const { core, namespace } = this.cluster;
    const list = await core.listNamespacedPod({ namespace, labelSelector: this.selector });
    if (this.closed) throw new Error('The watch was closed.');
    // By then the watch has taken the list in.
    setImmediate(() => {
      this.failure = undefined;
      this.listed.resolve();
      this.news.emit(RELISTED);
    });
    return list;
  }

  private take(pod: V1Pod, isGone: boolean): void {
    const { uid = '', name, labels: { [LABELS.key]: key = '' } = {} } = pod.metadata ?? {};
    // After a new list, the client reports a Pod that has taken another's name as a change of that one.
    const replaced = this.known(key).find(
      ({ metadata }) => metadata?.name === name && metadata?.uid !== uid,
    );
    if (replaced) this.take(replaced, true);
    const pods = this.pods.getOrInsertComputed(key, () => new Map());
    if (isGone) pods.delete(uid);
    else pods.set(uid, pod);
    if (pods.size === 0) this.pods.delete(key);
    this.failure = undefined;
    this.news.emit(key, pod, isGone);
  }

  private fail(error: unknown): void {
    if (this.closed) return this.listed.resolve();
    if (!this.failure)
      this.log(
        `Cannot watch the Pods in ${this.cluster.namespace}, and will keep trying: ${explain(error)}`,
      );
    this.failure = { error };
    this.listed.resolve();
    this.retry ??= setTimeout(() => this.start(), RETRY_MS);
  }
}

const RELISTED = Symbol('relisted');
