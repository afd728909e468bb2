import type { RunningCluster } from './control-plane.js';

export const TASK_NAMESPACE = 'millrace-tasks';

/** Installs the Helm chart as `millrace`, in a namespace that admits only restricted Pods. */
export async function installChart({ api, helm }: RunningCluster): Promise<void> {
  const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
  await api.call('POST', '/api/v1/namespaces', { metadata: { name: 'millrace', labels } });
  await api.call('POST', '/api/v1/namespaces', { metadata: { name: TASK_NAMESPACE } });
  await helm(
    'install',
    'millrace',
    'helm/millrace',
    '--namespace=millrace',
    '--set=image=millrace:test',
  );
}
