import { join, resolve } from 'node:path';
import { query, type TestServer } from '@millrace/testing';
import { jar, JAVA_OPTIONS, javaAndMaven } from '../../e2e/fixtures/java-builds.js';
import { type Bench, type Contender, elapsedMs, inParallel, perSecond } from '../bench.js';
import { runToEnd } from '../runners/millrace.js';
import { createDatabase, defineTask, startMillrace, temporaryFolder } from '../servers.js';
import { measure } from './measure.js';
import { createOrders, requireRows } from './orders.js';

const PEER = 'DeployerPartitionHandler';

/** Partitioned jobs from their launch to their end. One server launches both managers. */
export default async function partitions(bench: Bench): Promise<void> {
  const [workers, rows] = [bench.sized(16), bench.sized(1_000_000)];
  const server = await startMillrace(bench);
  const { client } = server;
  await defineTask(client, 'ours', resolve('bench/batch/partitioned-job.mjs'));
  const ours = (...args: string[]): Promise<void> => runToEnd(client, { name: 'ours', args });

  await bench.compare(
    `A partitioned job of ${workers} empty workers`,
    'ms',
    () => elapsedMs(() => ours(`--workers=${workers}`)),
    {
      name: `${workers} bare Nodes`,
      isFloor: true,
      measure: () =>
        elapsedMs(() => inParallel(workers, workers, () => measure([process.execPath, '-e', '']))),
    },
    await bench.peer(() => partitionHandler(bench, server, workers)),
  );

  const target = await createDatabase(bench);
  await createOrders(target, join(temporaryFolder(bench), 'orders.csv'), rows);
  async function rate(count: number): Promise<number> {
    await query(target, 'TRUNCATE orders; CHECKPOINT');
    const result = await perSecond(rows, () => ours(`--url=${target}`, `--workers=${count}`));
    await requireRows('The partitioned job', rows, 'table', target);
    return result;
  }
  await bench.compare(`Database to database, ${workers} workers`, 'rows/s', () => rate(workers), {
    name: 'one worker',
    isFloor: true,
    measure: () => rate(1),
  });
}

async function partitionHandler(
  bench: Bench,
  { client, folder }: TestServer,
  workers: number,
): Promise<Contender> {
  const [{ java }, springJar] = await Promise.all([javaAndMaven(), jar('cloud')]);
  const javaOpts = JAVA_OPTIONS.join(' ');
  bench.settings[PEER] =
    `Spring Cloud Task 3.3.0 with the local deployer 2.9.5, polling every 200 ms, no binder or events, ${javaOpts}.`;
  await defineTask(client, 'theirs', springJar);
  const properties = {
    workers: `${workers}`,
    'spring.cloud.deployer.local.javaCmd': java,
    'spring.cloud.deployer.local.javaOpts': javaOpts,
    'spring.cloud.deployer.local.workingDirectoriesRoot': folder,
    'spring.cloud.task.events.enabled': 'false',
    'spring.cloud.task.batch.events.enabled': 'false',
    'spring.datasource.hikari.maximum-pool-size': '2',
    'spring.autoconfigure.exclude':
      'org.springframework.boot.autoconfigure.amqp.RabbitAutoConfiguration',
  };
  const deploymentProps = {
    ...Object.fromEntries(
      Object.entries(properties).map(([key, value]) => [`app.theirs.${key}`, value]),
    ),
    'deployer.theirs.local.javaCmd': java,
    'deployer.theirs.local.javaOpts': javaOpts,
  };
  async function measure(): Promise<number> {
    const ms = await elapsedMs(() => runToEnd(client, { name: 'theirs', deploymentProps }));
    const [job] = (await client.jobs.list({ name: 'partitioned', size: 1 })).items;
    if (job?.stepExecutionCount !== workers + 1)
      throw new Error(`${PEER} did not run ${workers} workers.`);
    return ms;
  }
  return { name: PEER, rounds: 1, measure };
}
