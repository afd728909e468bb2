import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type Server } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import type { V1Pod } from '@kubernetes/client-node';
import type { KubernetesApi } from './api.js';
import { type Images, PlayedPod } from './played-pod.js';

const NAME = 'played';

/** Stands in for a kubelet and a container runtime, which need rights that a test does not have. */
export class PlayedNode {
  readonly images: Images = new Map([['busybox:1.37', []]]);
  private readonly pods = new Map<string, PlayedPod>();
  private readonly logs: Server;

  constructor(
    private readonly api: KubernetesApi,
    private readonly folder: string,
    { cert, key }: { cert: string; key: string },
  ) {
    this.logs = createServer(
      { cert: readFileSync(cert), key: readFileSync(key) },
      (request, response) => {
        const { pathname, searchParams } = new URL(request.url ?? '', 'https://node');
        const [, , , pod = '', name = ''] = pathname.split('/');
        const container = this.pod(pod)?.containers.get(name);
        if (container) void container.serveLog(searchParams, response);
        else response.writeHead(404).end();
      },
    );
  }

  pod(name: string): PlayedPod | undefined {
    return this.pods.values().find(({ pod }) => pod.metadata?.name === name);
  }

  async start(): Promise<void> {
    await once(this.logs.listen(0, '127.0.0.1'), 'listening');
    const capacity = { cpu: '64', memory: '256Gi', pods: '5000', 'ephemeral-storage': '1Ti' };
    await this.api.call('POST', '/api/v1/nodes', {
      metadata: { name: NAME, labels: { disk: 'ssd' } },
      status: {
        capacity,
        allocatable: capacity,
        conditions: [{ type: 'Ready', status: 'True' }],
        addresses: [{ type: 'InternalIP', address: '127.0.0.1' }],
        daemonEndpoints: { kubeletEndpoint: { Port: (this.logs.address() as AddressInfo).port } },
      },
    });
    void this.watch();
  }

  async stop(): Promise<void> {
    this.logs.close().closeAllConnections();
    this.api.close();
    await Promise.all(this.pods.values().map((pod) => pod.abandon()));
  }

  /** The API server ends a watch that is old, or has fallen behind. */
  private async watch(): Promise<void> {
    const path = `/api/v1/pods?resourceVersion=0&fieldSelector=spec.nodeName=${NAME}`;
    try {
      while (this.logs.listening)
        await this.api.watch<V1Pod>(path, (type, pod) => this.see(type, pod));
    } catch (error) {
      if (this.logs.listening) console.error('The node stopped watching.', error);
    }
  }

  private see(type: string, pod: V1Pod): void {
    const { uid = '', deletionTimestamp, deletionGracePeriodSeconds = 0 } = pod.metadata ?? {};
    const played = this.pods.getOrInsertComputed(
      uid,
      () => new PlayedPod(pod, this.api, this.images, join(this.folder, uid)),
    );
    if (deletionTimestamp || type === 'DELETED') void played.delete(deletionGracePeriodSeconds);
    if (type === 'DELETED') this.pods.delete(uid);
  }
}
