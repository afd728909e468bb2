// The floor: start a process and wait for it, recording nothing. It is measured in a bare Node
// process of its own, because the cost of a spawn grows with the memory of its parent.
import { bareSpawn, type FloorWork, inParallel, elapsedMs, latency } from './bench.js';

const work = JSON.parse(process.argv[2] ?? '') as FloorWork;
await inParallel(100, 1, bareSpawn);
console.log(
  'fraction' in work
    ? await latency(bareSpawn, work.fraction)
    : await elapsedMs(() => inParallel(work.count, work.width, bareSpawn)),
);
