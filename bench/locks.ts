import type { LaunchRequest } from '@millrace/client';
import { deployerProperties, type TaskPolicy } from '@millrace/task';
import type { TestServer } from '@millrace/testing';
import { type Bench, elapsedMs, median, sampleMs } from './bench.js';
import { runToEnd } from './runners/millrace.js';
import { startMillrace } from './servers.js';

const WAITING = 10_000;
const HANDOVERS = 200;
const SAMPLES = 40;

const request = (name: string, policy: TaskPolicy = {}): LaunchRequest => ({
  name,
  whenFull: 'queue',
  deploymentProps: deployerProperties(name, policy),
});

/** Admission with a long queue behind a lock, beside the same work on a server with no queue. */
export default async function locks(bench: Bench): Promise<void> {
  const [crowded, empty] = [await startMillrace(bench), await startMillrace(bench)];
  await crowded.script('endless', 'exec sleep 3600');
  await crowded.client.tasks.launch(request('endless', { dataSource: 'blocked' }));
  await queue(crowded, WAITING, (index) => ({
    dataSource: 'blocked',
    interval: { start: new Date(index * 3_600_000), end: new Date((index + 1) * 3_600_000) },
  }));
  const compare = (work: string, measure: (server: TestServer) => Promise<number>): Promise<void> =>
    bench.compare(`${work}, while 10,000 wait`, 'ms', () => measure(crowded), {
      name: 'none waiting',
      isFloor: true,
      measure: () => measure(empty),
    });
  const launchToEnd = (policy: TaskPolicy) => (server: TestServer) =>
    sampleMs(() => runToEnd(server.client, request('nothing', policy)), SAMPLES).then(median);
  await compare('Launch to end without a lock, median', launchToEnd({}));
  await compare('Launch to end with a lock, median', launchToEnd({ dataSource: 'free' }));

  // Here the 10,000 wait for the very lock that is being handed on.
  const [first = 0] = await queue(empty, WAITING, () => ({ dataSource: 'one at a time' }));
  const values: number[] = [];
  while (values.length < bench.options.rounds) {
    const { items } = await empty.client.locks.list({ size: 1 });
    const last = (items[0]?.executionId ?? first) + HANDOVERS;
    values.push((await elapsedMs(() => empty.client.executions.wait(last))) / HANDOVERS);
  }
  bench.report({
    work: 'One task after another on a lock that 10,000 wait for',
    unit: 'ms',
    values,
  });
}

async function queue(
  server: TestServer,
  count: number,
  policyOf: (index: number) => TaskPolicy,
): Promise<number[]> {
  const response = await server.fetch('/tasks/executions/launch', {
    method: 'POST',
    headers: { 'Content-Type': 'application/json' },
    body: JSON.stringify(
      Array.from({ length: count }, (_, index) => request('nothing', policyOf(index))),
    ),
  });
  const receipts = (await response.json()) as { executionId: number }[];
  return receipts.map(({ executionId }) => executionId);
}
