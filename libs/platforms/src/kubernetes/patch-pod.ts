import { PatchStrategy, setHeaderOptions, type V1Pod } from '@kubernetes/client-node';
import type { Cluster } from './cluster.js';

/** The uid makes it fail on another Pod of the same name. */
export async function patchPod(
  { core, namespace }: Cluster,
  { metadata: { name = '', uid } = {} }: V1Pod,
  patch: { metadata?: object; spec?: object },
): Promise<void> {
  await core.patchNamespacedPod(
    { namespace, name, body: { ...patch, metadata: { ...patch.metadata, uid } } },
    setHeaderOptions('Content-Type', PatchStrategy.StrategicMergePatch),
  );
}
