import { type LaunchRequest, MillraceClient } from '@millrace/client';
import type { TestServer } from '@millrace/testing';
import { type Bench, inParallel, WIDTH } from '../bench.js';
import { restAt } from '../rest.js';
import type { Runner } from './runner.js';

const NOTHING = { name: 'nothing', whenFull: 'queue' } as const;

export async function runToEnd(
  client: MillraceClient,
  request: LaunchRequest = NOTHING,
): Promise<void> {
  const { executionId } = await client.tasks.launch(request);
  const { state, reason } = await client.executions.wait(executionId);
  if (state !== 'completed') throw new Error(`${request.name} ended as ${state}: ${reason}`);
}

/** Launches through REST. */
export function millraceRunner(bench: Bench, server: TestServer): Runner {
  const { pool } = restAt(bench, server);
  const client = new MillraceClient({
    url: server.url,
    token: server.token,
    fetch: async (url, options) => {
      const { statusCode, body } = await pool.request({
        ...options,
        path: url.slice(server.url.length),
      });
      return {
        status: statusCode,
        headers: { get: () => null },
        arrayBuffer: () => body.arrayBuffer(),
      };
    },
  });

  async function untilAllEnd(submit: () => Promise<{ executionId: number }[]>): Promise<void> {
    const fromDate = new Date();
    const ids = (await submit()).map(({ executionId }) => executionId).sort((a, b) => b - a);
    // Slots are given in order, so once the last has ended only those beside it can be left.
    for (const id of ids.slice(0, WIDTH)) await client.executions.wait(id);
    const { items } = await client.executions.listThin({
      size: WIDTH,
      fromDate,
      state: ['queued', 'starting', 'running', 'failed', 'stopped', 'lost'],
    });
    for (const { executionId } of items) {
      const { state, reason } = await client.executions.wait(executionId);
      if (state !== 'completed') throw new Error(`A task ended as ${state}: ${reason}`);
    }
  }

  const defined = new Set<string>();
  const graph = (shape: 'chain' | 'split') => async (steps: number) => {
    const name = `${shape}${steps}`;
    if (!defined.has(name)) {
      const apps = Array.from({ length: steps }, (_, index) => `s${index}: nothing`);
      const definition = shape === 'chain' ? apps.join(' && ') : `<${apps.join(' || ')}>`;
      await client.tasks.create({ name, definition });
      defined.add(name);
    }
    await runToEnd(client, { name });
  };

  return {
    one: () => runToEnd(client),
    singly: (count) =>
      untilAllEnd(async () => {
        const receipts: { executionId: number }[] = [];
        await inParallel(count, WIDTH, async () =>
          receipts.push(await client.tasks.launch(NOTHING)),
        );
        return receipts;
      }),
    inBulk: (count) =>
      untilAllEnd(async () =>
        (await client.tasks.launchAll(Array(count).fill(NOTHING))).map((receipt) => {
          if ('error' in receipt) throw new Error(`A launch was refused: ${receipt.error.message}`);
          return receipt;
        }),
      ),
    chain: graph('chain'),
    split: graph('split'),
  };
}
