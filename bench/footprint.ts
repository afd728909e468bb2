import { setTimeout as sleep } from 'node:timers/promises';
import { JAVA_OPTIONS } from '../e2e/fixtures/java-builds.js';
import { type Bench, elapsedMs } from './bench.js';
import { runToEnd } from './runners/millrace.js';
import { Scdf } from './runners/scdf.js';
import { startMillrace, usePostgres } from './servers.js';
import { cpuPercent, processesWith, residentMb } from './usage.js';

const SETTLE_MS = 5000;
const IDLE_MS = 10_000;

interface Footprint {
  readyMs: number;
  memoryMb: number;
  cpu: number;
}

/** Only one server runs at a time. PostgreSQL is up and migrated, and is counted for neither. */
export default async function footprint(bench: Bench): Promise<void> {
  async function measure(start: () => Promise<unknown>, pids: () => number[]): Promise<Footprint> {
    const readyMs = await elapsedMs(start);
    await sleep(bench.sized(SETTLE_MS));
    const cpu = await cpuPercent(pids(), bench.sized(IDLE_MS));
    return { readyMs, cpu, memoryMb: residentMb(pids()) };
  }

  // With these options it starts sooner and stays smaller than with the JVM's own.
  const scdf = await bench.peer(() => Scdf.start(bench, { javaOptions: JAVA_OPTIONS }));
  await scdf?.program.stop();
  await usePostgres(bench);
  const server = await startMillrace(bench, { privateDatabase: false });
  await server.cli('down');

  const row = await bench.inTurn(
    () =>
      measure(
        () => server.up().then(() => runToEnd(server.client)),
        () => [Number(server.process.child.pid), ...processesWith('supervisor.js', server.dataDir)],
      ).finally(() => server.cli('down')),
    scdf && {
      name: scdf.name,
      measure: () =>
        measure(
          () => scdf.up().then(() => scdf.launch()),
          () => [scdf.program.pid],
        ).finally(() => scdf.program.stop()),
    },
  );
  row('Start, until a task has run', 'ms', ({ readyMs }) => readyMs);
  row('Idle memory', 'MB', ({ memoryMb }) => memoryMb);
  row('Idle CPU', '% of a core', ({ cpu }) => cpu);
}
