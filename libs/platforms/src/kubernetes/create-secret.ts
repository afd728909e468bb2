import type { KubernetesObject } from '@kubernetes/client-node';
import { type Cluster, tolerating } from './cluster.js';

/** The cluster removes the Secret with its owner, so Millrace needs no right to read or delete any. */
export async function createSecret(
  { core, namespace }: Cluster,
  { name, secretData }: { name: string; secretData: Record<string, string> },
  { apiVersion = '', kind = '', metadata = {} }: KubernetesObject,
): Promise<void> {
  if (Object.keys(secretData).length === 0) return;
  const owner = { apiVersion, kind, name: metadata.name ?? '', uid: metadata.uid ?? '' };
  const body = {
    metadata: { name, ownerReferences: [owner] },
    immutable: true,
    stringData: secretData,
  };
  await core.createNamespacedSecret({ namespace, body }).catch(tolerating(409));
}
