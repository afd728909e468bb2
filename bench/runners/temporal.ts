import { randomUUID } from 'node:crypto';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { freePorts, installOnce, installWithConda, run } from '@millrace/testing';
import { type Bench, inParallel, TRUE, WIDTH } from '../bench.js';
import { startProgram, temporaryFolder } from '../servers.js';
import { installPackages, type Peer, type Runner, suspended } from './runner.js';

const [CLI, SDK] = ['1.7.0', '1.28.0'];
const PRAGMAS = ['journal_mode=WAL', 'synchronous=FULL'];
const DYNAMIC_CONFIG = [
  'matching.numTaskqueueReadPartitions=1',
  'matching.numTaskqueueWritePartitions=1',
  'system.enableActivityEagerExecution=true',
  'history.transferProcessorMaxPollRPS=1000',
  'frontend.enableServerVersionCheck=false',
];

interface Library {
  Connection: { connect(options: { address: string }): Promise<{ close(): Promise<void> }> };
  WorkflowClient: new (options: { connection: unknown }) => {
    execute(type: string, options: object): Promise<unknown>;
  };
}

/** The development server on a SQLite file, and a worker whose activity spawns the task. */
export async function startTemporal(bench: Bench): Promise<Peer & Runner> {
  const [temporal, sdk] = await Promise.all([
    installOnce(`temporal-cli-${CLI}`, async (folder) =>
      join(await installWithConda(folder, [`temporalio-cli=${CLI}`]), 'bin/temporal'),
    ),
    installPackages(
      `temporal-sdk-${SDK}`,
      ['client', 'worker', 'workflow'].map((part) => `@temporalio/${part}@${SDK}`),
    ),
  ]);
  const version = await run(temporal, ['--version']);
  const name = `Temporal ${/Server ([\d.]+)/.exec(version)?.[1]}`;
  bench.settings[name] =
    `CLI ${CLI}, SDK ${SDK}. Development server on a SQLite file, ${[...PRAGMAS, ...DYNAMIC_CONFIG].join(', ')}; a prebuilt bundle, ${WIDTH} activity slots. A request is a workflow, and a task is an activity.`;

  const folder = temporaryFolder(bench);
  const { port } = await freePorts('port');
  const address = `127.0.0.1:${port}`;
  const server = await startProgram(bench, {
    command: [
      ...[temporal, 'server', 'start-dev', '--headless', '--ip=127.0.0.1', `--port=${port}`],
      ...['--db-filename=temporal.db', '--log-level=error', '--disable-config-file'],
      ...PRAGMAS.map((pragma) => `--sqlite-pragma=${pragma}`),
      ...DYNAMIC_CONFIG.map((value) => `--dynamic-config-value=${value}`),
    ],
    environment: { TEMPORAL_VERSION_CHECK_DISABLED: '1' },
    folder,
    ready: /Server:/,
  });
  const program = [
    resolve('bench/runners/programs/temporal-worker.mjs'),
    join(folder, 'bundle.js'),
  ];
  await run(process.execPath, program, { cwd: sdk });
  const worker = await startProgram(bench, {
    command: [process.execPath, ...program, address, TRUE, `${WIDTH}`],
    folder: sdk,
    ready: /^ready/m,
  });

  const { Connection, WorkflowClient } = createRequire(`${sdk}/`)('@temporalio/client') as Library;
  const connection = await Connection.connect({ address });
  bench.defer(() => connection.close());
  const client = new WorkflowClient({ connection });
  const workflow = (type: string) => (steps: number) =>
    client.execute(type, { taskQueue: 'bench', workflowId: randomUUID(), args: [steps] });
  const [chain, split] = [workflow('chain'), workflow('split')];
  const one = (): Promise<unknown> => chain(1);
  const singly = (count: number): Promise<void> => inParallel(count, WIDTH, one);
  await singly(bench.sized(100));
  await split(bench.sized(200));
  return {
    name,
    awake: suspended([server.pid, worker.pid], one),
    one,
    singly,
    inBulk: split,
    chain,
    split,
  };
}
