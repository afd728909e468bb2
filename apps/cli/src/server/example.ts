import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { MillraceClient } from '@millrace/client';
import { outcomeOf } from '../commands/watching.js';
import { nodeFetch } from '../node-fetch.js';

const NAME = 'millrace-example';
const LOAD = 'load: csv-to-postgres --table=example_orders --create-table=true';

const ORDERS = `Order,Customer,Item,Total
1,Ada,"Millstone, small",120.00
2,Björn,Sluice gate,349.50
3,Chidi,Paddle,18.25
4,Dana,Oak axle,210.00
5,Émile,Flour sack,4.80
`;

/** Shows a newcomer one whole pipeline, through the same API as any other. */
export async function runExample(
  url: string,
  token: string | undefined,
  { dataDir, hasScratchDatabase }: { dataDir: string; hasScratchDatabase: boolean },
): Promise<void> {
  const client = new MillraceClient({ url, token, fetch: nodeFetch });
  const work = hasScratchDatabase ? `<${LOAD} || jobs: timestamp-batch>` : 'jobs: timestamp-batch';
  const definition = `begin: timestamp && ${work} && finish: timestamp`;
  await define(client, definition);
  console.log(`Running the example task "${NAME}":\n  ${definition}`);

  const args: string[] = [];
  if (hasScratchDatabase) {
    const file = join(dataDir, 'example-orders.csv');
    writeFileSync(file, ORDERS);
    // Without a new run.id, the second start would be refused for loading the same file twice.
    args.push(`app.load.0=--file=${file}`, `app.load.1=run.id=${Date.now()}`);
  } else {
    console.log('Its CSV load is left out: only the private PostgreSQL has a scratch database.');
  }
  const { executionId } = await client.tasks.launch({ name: NAME, args, whenFull: 'queue' });
  const pipeline = await client.executions.wait(executionId);
  const { items } = await client.executions.listThin({ parentExecutionId: executionId });
  for (const step of items.sort((a, b) => a.executionId - b.executionId)) {
    const [firstLine] = (await client.executions.log(step.executionId)).split('\n');
    const label = step.taskName.slice(NAME.length + 1);
    console.log(`  ${label.padEnd(7)} ${step.state.padEnd(10)} ${firstLine}`);
  }
  console.log(outcomeOf(pipeline));
}

async function define(client: MillraceClient, definition: string): Promise<void> {
  const task = { name: NAME, definition, description: 'Run by "millrace up --example"' };
  const stored = (await client.tasks.list({ taskName: NAME })).find(({ name }) => name === NAME);
  if (!stored) await client.tasks.create(task);
  else if (stored.dslText !== definition) await client.tasks.update(task);
}
