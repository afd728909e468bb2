import { MillraceClient } from '@millrace/client';
import { copyOutput, outcomeOf } from '../commands/watching.js';
import { nodeFetch } from '../node-fetch.js';

const NAME = 'millrace-example';

/** Shows a newcomer one whole launch, through the same API as any other. */
export async function runExample(
  url: string,
  token: string | undefined,
  programsDirectory: string,
): Promise<void> {
  const client = new MillraceClient({ url, token, fetch: nodeFetch });
  const definition = {
    name: NAME,
    definition: 'timestamp',
    description: 'Run by "millrace up --example"',
  };
  const isDefined = (await client.tasks.list({ taskName: NAME })).some(({ name }) => name === NAME);
  if (!isDefined) await client.tasks.create(definition);
  console.log(`Running the example task "${NAME}": ${definition.definition}`);
  const { executionId } = await client.tasks.launch({ name: NAME, whenFull: 'queue' });
  await copyOutput(client, executionId, { follow: true }, process.stdout);
  console.log(outcomeOf(await client.executions.wait(executionId)));
}
