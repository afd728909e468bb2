// The Service that an app's instances share. It outlives them, so a new release keeps its address.
import { hash } from 'node:crypto';
import { PatchStrategy, setHeaderOptions, type V1Service } from '@kubernetes/client-node';
import { MillraceError } from '@millrace/contracts';
import { relaxed } from '@millrace/settings';
import type { AppName, AppSpec } from '../app-platform.js';
import { invalidProperty } from './binder.js';
import { type Cluster, tolerating } from './cluster.js';
import { labelValue } from './names.js';
import type { PodOptions } from './options.js';

/** Which installation's, account's, stream's and app's. The readable labels are not unique. */
export const APP_LABEL = 'millrace/app-id';
const USUAL_PORT = 8080;

type Listener = Pick<AppSpec, 'isSpring' | 'properties'>;

export function appId(owner: string, { stream, label }: AppName): string {
  return hash('sha256', JSON.stringify([owner, stream, label])).slice(0, 32);
}

/** Undefined for a Spring app that serves no port, or one of its own choosing. */
export function portOf(
  { isSpring, properties }: Listener,
  options: PodOptions,
): number | undefined {
  if (!isSpring) return options.servicePorts?.[0] ?? options.containerPorts?.[0] ?? USUAL_PORT;
  const written = Object.entries(properties).find(
    ([key]) => relaxed(key) === relaxed('server.port'),
  );
  const port = Number(written?.[1] ?? USUAL_PORT);
  return port > 0 ? port : undefined;
}

/** Every Spring app has one, as in SCDF. Any other has one if it asks. */
export function serviceOf(
  app: Listener & AppName,
  options: PodOptions,
  owner: string,
): V1Service | undefined {
  const { servicePorts = [], createLoadBalancer, createNodePort = false } = options;
  if (createLoadBalancer && createNodePort)
    throw invalidProperty(
      'kubernetes.createNodePort',
      'cannot go with kubernetes.createLoadBalancer',
      'Set one of them to false.',
    );
  const type = createLoadBalancer ? 'LoadBalancer' : createNodePort ? 'NodePort' : 'ClusterIP';
  const ports = [...new Set([portOf(app, options) ?? [], servicePorts].flat())];
  const isWanted = app.isSpring || servicePorts.length > 0 || type !== 'ClusterIP';
  if (!isWanted || ports.length === 0) return undefined;
  const selector = { [APP_LABEL]: appId(owner, app) };
  const name = `${app.stream}-${app.label}`;
  return {
    apiVersion: 'v1',
    kind: 'Service',
    metadata: {
      // A Service's name begins with a letter.
      name: labelValue(/^[a-z]/i.test(name) ? name : `stream-${name}`).toLowerCase(),
      labels: { 'app.kubernetes.io/managed-by': 'millrace', ...selector },
      annotations: options.serviceAnnotations,
    },
    spec: {
      type,
      selector,
      ports: ports.map((port, index) => ({
        name: `port-${port}`,
        port,
        ...(index === 0 && typeof createNodePort === 'number' && { nodePort: createNodePort }),
      })),
    },
  };
}

/** Creates it or brings it up to date. What the cluster has added, such as its address, stays. */
export async function applyService({ core, namespace }: Cluster, body: V1Service): Promise<void> {
  const { name = '', labels = {} } = body.metadata ?? {};
  const found = await core.readNamespacedService({ namespace, name }).catch(tolerating(404));
  if (found && found.metadata?.labels?.[APP_LABEL] !== labels[APP_LABEL])
    throw new MillraceError('SERVICE_NAME_TAKEN', {
      kind: 'conflict',
      message: `The namespace ${namespace} has a Service ${name} that is not this app's.`,
      remedy: 'Delete it, or give the stream or the app another name.',
    });
  await core.patchNamespacedService(
    { namespace, name, body, fieldManager: 'millrace', force: true },
    setHeaderOptions('Content-Type', PatchStrategy.ServerSideApply),
  );
}

export async function deleteService({ core, namespace }: Cluster, id: string): Promise<void> {
  await core.deleteCollectionNamespacedService({ namespace, labelSelector: `${APP_LABEL}=${id}` });
}
