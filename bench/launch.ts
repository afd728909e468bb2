import type { Bench } from './bench.js';
import { startGraphile } from './runners/graphile.js';
import { millraceRunner } from './runners/millrace.js';
import { compareLatency, compareRate, TASKS } from './runners/rows.js';
import { startScdfRunner } from './runners/scdf.js';
import { startTemporal } from './runners/temporal.js';
import { startMillrace } from './servers.js';

/** Launches through REST against the defaults: the private database, token, events, logs and audit. */
export default async function launch(bench: Bench): Promise<void> {
  const graphile = await bench.peer(startGraphile);
  const temporal = await bench.peer(startTemporal);
  const scdf = await bench.peer(startScdfRunner);
  const ours = millraceRunner(bench, await startMillrace(bench));
  await ours.singly(bench.sized(TASKS));

  await compareRate(bench, 'a request each', ours.singly, 'singly', [
    [graphile, TASKS],
    [temporal, 200],
    [scdf, 300],
  ]);
  // SCDF takes one launch a request.
  await compareRate(bench, 'in one request', ours.inBulk, 'inBulk', [
    [graphile, TASKS],
    [temporal, 500],
  ]);
  await compareLatency(bench, 'One launch to its end', ours.one, [graphile, temporal, scdf]);
}
