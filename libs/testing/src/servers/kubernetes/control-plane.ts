import { randomUUID } from 'node:crypto';
import { mkdtemp, readFile, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { eventually } from '../../eventually.js';
import { freePorts, startBroker } from '../broker-process.js';
import { createCertificate } from '../certificate.js';
import { installKubernetes } from '../install.js';
import { run } from '../programs.js';
import { KubernetesApi } from './api.js';
import { PlayedNode } from './played-node.js';

const CONTROLLERS =
  'job,deployment,replicaset,statefulset,garbagecollector,serviceaccount,resourcequota,ttl-after-finished,nodelifecycle,taint-eviction-controller';

/** Every request of a service account. The other programs log in as the administrator. */
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['ResponseStarted', 'ResponseComplete'],
  rules: [{ level: 'Metadata', userGroups: ['system:serviceaccounts'] }],
};

export interface ApiRequest {
  verb: string;
  objectRef?: { resource: string; subresource?: string; namespace?: string };
}

export interface RunningCluster {
  /** As the administrator. */
  api: KubernetesApi;
  node: PlayedNode;
  caFile: string;
  /** Runs helm against this cluster, and no other. */
  helm(...args: string[]): Promise<string>;
  /** A kubeconfig file for a service account. */
  loginOf(namespace: string, serviceAccount: string, server?: string): Promise<string>;
  /** What service accounts have asked so far. */
  requests(): Promise<ApiRequest[]>;
  /** Makes every resource version up to now too old to watch from. Needs `watchCache: false`. */
  expireVersions(): Promise<void>;
  stop(): Promise<void>;
}

/** A real etcd, API server, controller manager and scheduler on loopback, with one played node. */
export async function startKubernetes({ watchCache = true } = {}): Promise<RunningCluster> {
  const bin = await installKubernetes();
  const folder = await mkdtemp(join(tmpdir(), 'millrace-kubernetes-'));
  const ports = await freePorts('etcd', 'peer', 'api');
  const [etcd, peer] = [ports.etcd, ports.peer].map((port) => `http://127.0.0.1:${port}`);
  const url = `https://127.0.0.1:${ports.api}`;
  const { cert, key } = await createCertificate(folder);
  const adminToken = randomUUID();
  const api = new KubernetesApi(url, await readFile(cert, 'utf8'), adminToken);
  const node = new PlayedNode(api, folder, { cert, key });
  const started: { stop(): Promise<void> }[] = [];
  const stop = async (): Promise<void> => {
    await node.stop();
    await Promise.all(started.map((each) => each.stop()));
    await rm(folder, { recursive: true, force: true });
  };
  const file = async (content: string): Promise<string> => {
    const path = join(folder, randomUUID());
    await writeFile(path, content);
    return path;
  };
  const kubeconfig = (token: string, namespace: string, server = url): Promise<string> =>
    file(
      JSON.stringify({
        apiVersion: 'v1',
        kind: 'Config',
        'current-context': 'test',
        clusters: [{ name: 'test', cluster: { server, 'certificate-authority': cert } }],
        users: [{ name: 'test', user: { token } }],
        contexts: [{ name: 'test', context: { cluster: 'test', user: 'test', namespace } }],
      }),
    );
  const serve = async (
    program: string,
    ready: RegExp,
    flags: Record<string, unknown>,
  ): Promise<void> => {
    const command = [
      join(bin, program),
      ...Object.entries(flags).map(([name, value]) => `--${name}=${value}`),
    ];
    started.push(await startBroker(async () => ({ command, ready, url, secureUrl: undefined })));
  };

  const admin = await kubeconfig(adminToken, 'default');
  const auditLog = join(folder, 'audit.log');
  try {
    await serve('etcd', /ready to serve client requests/, {
      'listen-client-urls': etcd,
      'advertise-client-urls': etcd,
      'listen-peer-urls': peer,
      'initial-advertise-peer-urls': peer,
      'initial-cluster': `default=${peer}`,
    });
    await serve('kube-apiserver', /Serving securely/, {
      'etcd-servers': etcd,
      'bind-address': '127.0.0.1',
      'advertise-address': '127.0.0.1',
      'endpoint-reconciler-type': 'none',
      'secure-port': ports.api,
      'tls-cert-file': cert,
      'tls-private-key-file': key,
      'token-auth-file': await file(`${adminToken},admin,admin,system:masters\n`),
      'authorization-mode': 'RBAC',
      'service-account-issuer': url,
      'service-account-key-file': key,
      'service-account-signing-key-file': key,
      'service-cluster-ip-range': '10.0.0.0/24',
      'kubelet-preferred-address-types': 'InternalIP',
      // The controller would take the taint off again only after some seconds.
      'disable-admission-plugins': 'TaintNodesByCondition',
      'watch-cache': watchCache,
      'audit-policy-file': await file(JSON.stringify(AUDIT_POLICY)),
      'audit-log-path': auditLog,
    });
    // The controller manager gives up on an API server that is not healthy within ten seconds.
    await eventually(() => api.call('GET', '/healthz'));
    const common = {
      kubeconfig: admin,
      'secure-port': 0,
      'leader-elect': false,
      'kube-api-qps': 500,
      'kube-api-burst': 500,
    };
    await Promise.all([
      serve('kube-controller-manager', /Caches are synced/, {
        ...common,
        controllers: CONTROLLERS,
        // The played node sends no heartbeat.
        'node-monitor-grace-period': '24h',
      }),
      serve('kube-scheduler', /Starting Kubernetes Scheduler/, common),
      node.start(),
    ]);
  } catch (error) {
    await stop();
    throw error;
  }

  return {
    api,
    node,
    caFile: cert,
    stop,
    helm: (...args) =>
      run(join(bin, 'helm'), ['--kubeconfig', admin, ...args], { env: { HOME: folder } }),
    async loginOf(namespace, serviceAccount, server) {
      const path = `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccount}/token`;
      const { status } = await api.call<{ status: { token: string } }>('POST', path, { spec: {} });
      return kubeconfig(status.token, namespace, server);
    },
    async requests() {
      const lines = (await readFile(auditLog, 'utf8')).split('\n').slice(0, -1);
      return lines.map((line) => JSON.parse(line) as ApiRequest);
    },
    async expireVersions() {
      const change = { metadata: { annotations: { touched: randomUUID() } } };
      const { metadata } = await api.call<{ metadata: { resourceVersion: string } }>(
        'PATCH',
        '/api/v1/namespaces/default',
        change,
      );
      await run(join(bin, 'etcdctl'), [
        `--endpoints=${etcd}`,
        'compact',
        '--physical',
        metadata.resourceVersion,
      ]);
    },
  };
}
