import { execFileSync } from 'node:child_process';
import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';

const ps = (...args: string[]): string => execFileSync('ps', args, { encoding: 'utf8' }).trim();

/** The processes whose command line has all of these texts. */
export function processesWith(...texts: string[]): number[] {
  return ps('-eww', '-o', 'pid=,args=')
    .split('\n')
    .filter((line) => texts.every((text) => line.includes(text)))
    .map((line) => parseInt(line));
}

export function residentMb(pids: number[]): number {
  const kibibytes = ps('-o', 'rss=', '-p', pids.join()).split('\n').map(Number);
  return (sum(kibibytes) * 1024) / 1e6;
}

/** The share of one core that the processes use over the coming period. */
export async function cpuPercent(pids: number[], periodMs: number): Promise<number> {
  const before = pids.map(cpuMsByThread);
  await sleep(periodMs);
  const used = pids.flatMap((pid, index) =>
    [...cpuMsByThread(pid)].map(([thread, ms]) => ms - (before[index]?.get(thread) ?? 0)),
  );
  return (100 * sum(used)) / periodMs;
}

/** Linux's `ps` counts whole seconds only, so there it is read from the scheduler's statistics. */
function cpuMsByThread(pid: number): Map<string, number> {
  const threads = `/proc/${pid}/task`;
  if (!existsSync(threads)) {
    const parts = ps('-o', 'time=', '-p', String(pid)).split(':');
    return new Map([['all', 1000 * parts.reduce((total, part) => total * 60 + Number(part), 0)]]);
  }
  return new Map(
    readdirSync(threads).map((id) => [
      id,
      parseInt(readFileSync(`${threads}/${id}/schedstat`, 'utf8')) / 1e6,
    ]),
  );
}

function sum(values: number[]): number {
  return values.reduce((total, value) => total + value, 0);
}
