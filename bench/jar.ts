import { setTimeout as sleep } from 'node:timers/promises';
import { jar, JAVA_OPTIONS, javaAndMaven } from '../e2e/fixtures/java-builds.js';
import { type Bench, elapsedMs } from './bench.js';
import { runToEnd } from './runners/millrace.js';
import { type Peer, turnOf } from './runners/runner.js';
import { LOCAL_ACCOUNT, Scdf } from './runners/scdf.js';
import { defineTask, startMillrace } from './servers.js';

const POLL_MS = 50;
const LIMIT_MS = 120_000;

/** One real Spring Cloud Task jar under both servers, on the same Java with the same options. */
export default async function springJar(bench: Bench): Promise<void> {
  const [{ java }, path] = await Promise.all([javaAndMaven(), jar('boot2-task')]);
  const taskSettings = [
    `${LOCAL_ACCOUNT}.javaCmd=${java}`,
    `${LOCAL_ACCOUNT}.javaOpts=${JAVA_OPTIONS.join(' ')}`,
  ];
  const scdf = await bench.peer(() => underScdf(bench, path, taskSettings));
  const { client } = await startMillrace(bench, { args: taskSettings });
  await defineTask(client, 'spring', path);
  const ours = (): Promise<void> => runToEnd(client, { name: 'spring' });
  await ours();
  await bench.compare(
    'A Spring Boot 2 task jar, from launch to its end',
    'ms',
    () => elapsedMs(ours),
    turnOf(scdf, ({ run }) => elapsedMs(run), `polled every ${POLL_MS} ms`),
  );
}

async function underScdf(
  bench: Bench,
  path: string,
  taskSettings: string[],
): Promise<Peer & { run(): Promise<void> }> {
  const scdf = await Scdf.start(bench, { taskSettings });
  await scdf.define('spring', path);
  async function run(): Promise<void> {
    const id = await scdf.launch('spring');
    for (let waited = 0; waited < LIMIT_MS; waited += POLL_MS) {
      await sleep(POLL_MS);
      const { exitCode } = await scdf.ask<{ exitCode: number | null }>(
        `GET /tasks/executions/${id}`,
      );
      if (exitCode === 0) return;
      if (exitCode !== null) break;
    }
    throw new Error('The jar did not complete under SCDF.');
  }
  await run();
  return { ...scdf.asPeer(), run };
}
