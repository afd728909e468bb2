// It has a bare Node process of its own, because the cost of a spawn grows with its parent's memory.
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';

const [program, work] = process.argv.slice(2);
const { samples, count, width } = JSON.parse(work);

async function spawningMs(left, lanes) {
  const start = performance.now();
  const lane = async () => {
    while (left-- > 0) await once(spawn(program, { stdio: 'ignore' }), 'exit');
  };
  await Promise.all(Array.from({ length: lanes }, lane));
  return performance.now() - start;
}

await spawningMs(100, 1);
const times = samples ? [] : [await spawningMs(count, width)];
while (times.length < samples) times.push(await sleep(20).then(() => spawningMs(1, 1)));
console.log(JSON.stringify(times));
