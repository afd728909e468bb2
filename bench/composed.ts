import { type Bench, elapsedMs, WIDTH } from './bench.js';
import { floor } from './runners/floor.js';
import { startGraphile } from './runners/graphile.js';
import { millraceRunner } from './runners/millrace.js';
import { type Runner, turnOf } from './runners/runner.js';
import { startScdfRunner } from './runners/scdf.js';
import { startTemporal } from './runners/temporal.js';
import { startMillrace } from './servers.js';

/** Whole runs through REST against the defaults, from the launch to the parent's end. */
export default async function composed(bench: Bench): Promise<void> {
  const peers = [
    await bench.peer(startGraphile),
    await bench.peer(startTemporal),
    await bench.peer(() => startScdfRunner(bench, 'its launches alone, no runner or polling')),
  ];
  const ours = millraceRunner(bench, await startMillrace(bench));
  await ours.split(bench.sized(1000));
  await ours.chain(bench.sized(1000));

  for (const [shape, size, beside] of [
    ['chain', 40, peers],
    ['split', 200, peers],
    ['chain', 1000, []],
    ['split', 1000, []],
  ] as const) {
    const steps = bench.sized(size);
    const stepMs = async (runner: Runner): Promise<number> =>
      (await elapsedMs(() => runner[shape](steps))) / steps;
    // The first run defines the task.
    if (beside.length > 0) await stepMs(ours);
    await bench.compare(
      `A ${shape} of ${steps.toLocaleString('en')}, for each step`,
      'ms',
      () => stepMs(ours),
      floor({ count: steps, width: shape === 'chain' ? 1 : WIDTH }, ([ms = NaN]) => ms / steps),
      ...beside.map((peer) => turnOf(peer, stepMs)),
    );
  }
}
