import { pathToFileURL } from 'node:url';
import { TestServer } from '@millrace/testing';
import { bareSpawn, type Bench, elapsedMs, inParallel, TRUE } from './bench.js';

/** The default limit of concurrent tasks. */
const WIDTH = 20;

const GRAPHS = [
  { shape: 'chain', steps: 40 },
  { shape: 'split', steps: 200 },
  { shape: 'chain', steps: 1000 },
  { shape: 'split', steps: 1000 },
] as const;

/** Whole runs through REST against the defaults, from the launch to the parent's end. */
export default async function composed(bench: Bench): Promise<void> {
  const server = await TestServer.start({ privateDatabase: true });
  const { client } = server;
  try {
    await client.apps.register({ type: 'task', name: 'nothing', uri: pathToFileURL(TRUE).href });
    for (const { shape, steps } of GRAPHS) {
      const name = `${shape}${steps}`;
      const apps = Array.from({ length: steps }, (_, index) => `s${index}: nothing`);
      const definition = shape === 'chain' ? apps.join(' && ') : `<${apps.join(' || ')}>`;
      await client.tasks.create({ name, definition });
      const run = async (): Promise<void> => {
        const { executionId } = await client.tasks.launch({ name });
        const { state, reason } = await client.executions.wait(executionId);
        if (state !== 'completed') throw new Error(`${name} ended as ${state}: ${reason}`);
      };
      const floor = (): Promise<void> =>
        inParallel(steps, shape === 'chain' ? 1 : WIDTH, bareSpawn);
      await bench.compare(
        `A ${shape} of ${steps}, for each step`,
        'ms',
        async () => (await elapsedMs(run)) / steps,
        { name: 'spawn', measure: async () => (await elapsedMs(floor)) / steps },
      );
    }
  } finally {
    await server.stop();
  }
}
