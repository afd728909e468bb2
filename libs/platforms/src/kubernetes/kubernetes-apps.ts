import { StringDecoder } from 'node:string_decoder';
import { setTimeout as sleep } from 'node:timers/promises';
import {
  type KubernetesObject,
  PatchStrategy,
  setHeaderOptions,
  type V1Pod,
  type V1Service,
} from '@kubernetes/client-node';
import type { Account } from '@millrace/settings';
import type { AdapterContext } from '../adapters.js';
import type { AppName, AppObserver, AppPlatform, AppSpec } from '../app-platform.js';
import { APP_LABEL, appId, applyService, deleteService, portOf, serviceOf } from './app-service.js';
import { stateReporter } from './app-state.js';
import { Cluster, explained, tolerating } from './cluster.js';
import { createSecret } from './create-secret.js';
import { followLog, LogCursor } from './log-reader.js';
import { labelValue, LABELS, objectName, ownerOf } from './names.js';
import { type PodOptions, podOptions } from './options.js';
import {
  containerStatus,
  disruptionOf,
  isOver,
  sentence,
  SILENT_NODE_MS,
  startTime,
  timeOf,
} from './pod-status.js';
import { podTemplate } from './pod-template.js';
import { PodWatch } from './pod-watch.js';
import { probesOf } from './probes.js';

/** Without a Pod for this long, the workload has been deleted or cannot make one. */
const NO_POD_MS = 30_000;
const GONE_CHECK_MS = 100;
const LONGEST_LINE = 1 << 20;

/**
 * Runs each instance as a workload of one replica: a Deployment, or a StatefulSet where two copies
 * must never overlap. The cluster restarts it, also while no runner is there.
 */
export class KubernetesApps implements AppPlatform {
  private readonly cluster: Cluster;
  private readonly owner: string;
  private readonly pods: PodWatch;
  private readonly closing = new AbortController();

  constructor(
    private readonly account: Account<'kubernetes'>,
    { installationId, log }: Pick<AdapterContext, 'installationId' | 'log'>,
  ) {
    this.cluster = new Cluster(account);
    this.owner = ownerOf('apps', installationId, account.name);
    this.pods = new PodWatch(this.cluster, `${LABELS.owner}=${this.owner}`, log);
  }

  async run(app: AppSpec, observer: AppObserver, until: AbortSignal): Promise<void> {
    const key = String(app.instanceId);
    const name = objectName(`${app.stream}-${app.label}`, key, this.owner);
    const options = podOptions(app.deployerProperties, this.account.deployerProperties);
    const service = serviceOf(app, options, this.owner);
    await explained(this.pods.ready().then(() => this.deploy(app, name, options, service)));
    const address = `${service?.metadata?.name}.${this.cluster.namespace}.svc:${service?.spec?.ports?.[0]?.port}`;
    const report = stateReporter(observer, service ? { service: address } : {});

    const missing = new AbortController();
    const over = AbortSignal.any([until, missing.signal]);
    const ship = logShipper(this.cluster, observer, over);
    let alarm: NodeJS.Timeout | undefined;
    const look = (): void => {
      const pods = this.pods.known(key);
      const pod = pods.find((each) => !each.metadata?.deletionTimestamp && !isOver(each));
      clearTimeout(alarm);
      if (pod) report(pod);
      else if (pods[0]) observer.down(disruptionOf(pods[0]) ?? 'The Pod was deleted.', 0);
      if (pods.length === 0) alarm = setTimeout(() => missing.abort(), NO_POD_MS);
      ship(pod ?? pods[0]);
    };
    this.pods.listen(key, look, over);
    look();
    if (!over.aborted) await new Promise((resolve) => over.addEventListener('abort', resolve));
    clearTimeout(alarm);
    if (!until.aborted)
      throw new Error(sentence(`${name} has no Pod`, await this.cluster.complaintAbout(name)));
  }

  async remove(instanceId: number): Promise<void> {
    const { apps, namespace } = this.cluster;
    const key = String(instanceId);
    const labelSelector = `${LABELS.owner}=${this.owner},${LABELS.key}=${key}`;
    const which = { namespace, labelSelector, propagationPolicy: 'Background' };
    await explained(
      Promise.all([
        this.pods.ready(),
        apps.deleteCollectionNamespacedDeployment(which),
        apps.deleteCollectionNamespacedStatefulSet(which),
      ]),
    );
    const { silentNodeTimeout = SILENT_NODE_MS } = podOptions({}, this.account.deployerProperties);
    while (!this.pods.known(key).every((pod) => isGivenUp(pod, silentNodeTimeout)))
      await sleep(GONE_CHECK_MS, null, { signal: this.closing.signal });
  }

  withdraw(app: AppName): Promise<void> {
    return explained(deleteService(this.cluster, appId(this.owner, app)));
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.pods.close();
  }

  /** It gets its replica last, so that its Pod finds the Secret. */
  private async deploy(
    app: AppSpec,
    name: string,
    options: PodOptions,
    service: V1Service | undefined,
  ): Promise<void> {
    const { apps, namespace } = this.cluster;
    const id = appId(this.owner, app);
    // An earlier release may have had one.
    await (service ? applyService(this.cluster, service) : deleteService(this.cluster, id));
    const { spec, secretData } = podTemplate(app, options, name);
    const { additionalContainers = [] } = options;
    const matchLabels = { [LABELS.owner]: this.owner, [LABELS.key]: String(app.instanceId) };
    const labels = {
      ...options.deploymentLabels,
      'app.kubernetes.io/managed-by': 'millrace',
      'millrace/stream': labelValue(app.stream),
      'millrace/app': labelValue(app.label),
      [APP_LABEL]: id,
      ...matchLabels,
    };
    const template = {
      metadata: { labels, annotations: options.podAnnotations },
      spec: {
        ...spec,
        containers: [
          { ...spec.containers[0], ...probesOf(options, portOf(app, options)) },
          ...additionalContainers,
        ],
        serviceAccountName: options.deploymentServiceAccountName,
      },
    };
    const body = {
      metadata: { name, labels },
      spec: { replicas: 0, selector: { matchLabels }, template },
    };
    const scale = (replicas?: number): Promise<KubernetesObject> => {
      const change = { namespace, name, body: { spec: { replicas } } };
      const asMerge = setHeaderOptions('Content-Type', PatchStrategy.MergePatch);
      return app.exclusive
        ? apps.patchNamespacedStatefulSet(change, asMerge)
        : apps.patchNamespacedDeployment(change, asMerge);
    };
    const creating: Promise<KubernetesObject> = app.exclusive
      ? apps.createNamespacedStatefulSet({ namespace, body })
      : apps.createNamespacedDeployment({ namespace, body });
    const workload = (await creating.catch(tolerating(409))) ?? (await scale());
    await createSecret(this.cluster, { name, secretData }, workload);
    await scale(1);
  }
}

/** Two copies of a StatefulSet's app must never overlap, so only a Deployment's Pod is given up. */
function isGivenUp({ metadata = {} }: V1Pod, silentNodeMs: number): boolean {
  if (metadata.ownerReferences?.some(({ kind }) => kind === 'StatefulSet')) return false;
  return Date.now() > (timeOf(metadata.deletionTimestamp) ?? Infinity) + silentNodeMs;
}

/** The result is told of the instance's Pod at each change, and follows its current container. */
function logShipper(
  cluster: Cluster,
  observer: AppObserver,
  closing: AbortSignal,
): (pod: V1Pod | undefined) => void {
  const cursor = new LogCursor(observer.position);
  const decoder = new StringDecoder();
  let unfinished = '';
  const write = (bytes: Buffer): void => {
    const text = unfinished + decoder.write(bytes);
    const end = text.length > LONGEST_LINE ? text.length : text.lastIndexOf('\n') + 1;
    unfinished = text.slice(end);
    if (end > 0) observer.output(text.slice(0, end), cursor.time);
  };
  let current: { id: string; over: AbortController } | undefined;
  let following: Promise<unknown> = Promise.resolve();
  return (pod) => {
    const status = pod && containerStatus(pod);
    const hasRun = pod && (startTime(pod) ?? status?.lastState?.terminated);
    const id = hasRun ? `${pod.metadata?.uid} ${status?.restartCount}` : '';
    if (id !== current?.id) {
      current?.over.abort();
      current = { id, over: new AbortController() };
      const order = {
        pod: pod?.metadata?.name ?? '',
        cursor,
        write,
        over: current.over.signal,
        closing,
      };
      if (id) following = following.then(() => followLog(cluster, order));
    }
    if (!status?.state?.running) current.over.abort();
  };
}
