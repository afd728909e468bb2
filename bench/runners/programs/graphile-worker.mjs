// Runs in the folder where graphile-worker is installed.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { createRequire } from 'node:module';

const { Logger, run } = createRequire(`${process.cwd()}/`)('graphile-worker');
const [connectionString, program, width] = process.argv.slice(2);

await run({
  logger: new Logger(() => (level, message) => level === 'error' && console.error(message)),
  preset: {
    worker: {
      connectionString,
      concurrentJobs: Number(width),
      maxPoolSize: Number(width) + 1,
      localQueue: { size: 500 },
      completeJobBatchDelay: 0,
      failJobBatchDelay: 0,
    },
  },
  taskList: {
    async nothing({ following }, { addJob }) {
      await once(spawn(program, { stdio: 'ignore' }), 'exit');
      if (following) await addJob('nothing', { following: following - 1 });
    },
  },
});
console.log('ready');
