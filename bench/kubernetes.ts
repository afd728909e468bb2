import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { eventually, installChart, startKubernetes, TASK_NAMESPACE } from '@millrace/testing';
import { type Bench, elapsedMs, inParallel, sampleMs, TRUE, WIDTH } from './bench.js';
import { startMillrace, temporaryFolder } from './servers.js';

const PODS = `/api/v1/namespaces/${TASK_NAMESPACE}/pods`;
const SAMPLES = 40;
const WARM_UP = 10;

/** Pods through a real control plane, under the chart's role. This process plays the node. */
export default async function kubernetes(bench: Bench): Promise<void> {
  const cluster = await startKubernetes();
  bench.defer(() => cluster.stop());
  await installChart(cluster);
  cluster.node.images.set('true', [TRUE]);
  const connection = {
    kubeconfig: await cluster.loginOf('millrace', 'millrace-launcher'),
    namespace: TASK_NAMESPACE,
  };
  const config = join(temporaryFolder(bench), 'millrace.json');
  writeFileSync(
    config,
    JSON.stringify({ platforms: { default: { type: 'kubernetes', connection } } }),
  );
  const server = await startMillrace(bench, { args: ['--config', config] });
  await server.client.apps.register({ type: 'task', name: 'pod', uri: 'docker:true' });
  await server.client.tasks.create({ name: 'pod', definition: 'pod' });

  async function runPod(): Promise<void> {
    const { state, reason } = await server.run({ name: 'pod' });
    if (state !== 'completed') throw new Error(`A Pod's task is ${state}: ${reason}`);
  }
  async function requestsOnceIdle(): Promise<number> {
    await eventually(async () => {
      const { items } = await cluster.api.call<{ items: unknown[] }>(
        'GET',
        `${PODS}?labelSelector=millrace/owner`,
      );
      if (items.length > 0) throw new Error(`${items.length} finished Pods were not removed.`);
    });
    return (await cluster.requests()).length;
  }

  await runPod();
  const most = bench.sized(2000);
  for (const count of [bench.sized(100), most]) {
    const before = await requestsOnceIdle();
    const ms = await elapsedMs(() => inParallel(count, WIDTH, runPod));
    const requests = (await requestsOnceIdle()) - before;
    const pods = `${count.toLocaleString('en')} Pods`;
    bench.report({ work: `${pods}, for each task`, unit: 'requests', values: [requests / count] });
    bench.report({ work: pods, unit: 'tasks/s', values: [(1000 * count) / ms] });
  }

  async function timeLaunches(where: string): Promise<void> {
    // Meanwhile the controllers catch up with what came before.
    await sampleMs(runPod, WARM_UP);
    const before = await requestsOnceIdle();
    const values = await sampleMs(runPod, SAMPLES);
    const requests = (await requestsOnceIdle()) - before;
    bench.report({ work: `Launch to result, ${where}`, unit: 'ms', values });
    bench.report({
      work: `For each task, ${where}`,
      unit: 'requests',
      values: [requests / SAMPLES],
    });
  }
  await timeLaunches('in an empty namespace');
  await inParallel(most, WIDTH, async () => {
    // As SCDF, or a Job's time to live, leaves them.
    const { metadata } = await cluster.api.call<{ metadata: { name: string } }>('POST', PODS, {
      metadata: { generateName: 'left-', labels: { 'task-name': 'pod' } },
      spec: {
        nodeName: 'another',
        restartPolicy: 'Never',
        containers: [{ name: 'main', image: 'true' }],
      },
    });
    await cluster.api.call('PATCH', `${PODS}/${metadata.name}/status`, {
      status: { phase: 'Succeeded' },
    });
  });
  await timeLaunches(`beside ${most.toLocaleString('en')} finished Pods`);
}
