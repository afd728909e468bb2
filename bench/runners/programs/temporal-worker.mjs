// Runs in the folder where Temporal's SDK is installed. Without an address it bundles the
// workflows and ends, so that the worker does not carry the bundler's memory into each spawn.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { copyFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { resolve } from 'node:path';

const sdk = createRequire(`${process.cwd()}/`)('@temporalio/worker');
const [codePath, address, program, width] = process.argv.slice(2);
sdk.Runtime.install({ logger: new sdk.DefaultLogger('ERROR') });

if (address) {
  const worker = await sdk.Worker.create({
    connection: await sdk.NativeConnection.connect({ address }),
    taskQueue: 'bench',
    workflowBundle: { codePath },
    maxConcurrentActivityTaskExecutions: Number(width),
    activities: {
      async nothing() {
        await once(spawn(program, { stdio: 'ignore' }), 'exit');
      },
    },
  });
  console.log('ready');
  await worker.run();
} else {
  const workflowsPath = resolve('workflows.js');
  copyFileSync(new URL('temporal-workflows.mjs', import.meta.url), workflowsPath);
  writeFileSync(codePath, (await sdk.bundleWorkflowCode({ workflowsPath })).code);
  process.exit();
}
