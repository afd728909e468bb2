import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFile } from 'node:fs/promises';

export interface Measurement {
  /** From the start of the process to its end. */
  seconds: number;
  /** Null where there is no /proc to read it from, or the process was too brief. */
  peakMegabytes: number | null;
}

export async function measure(
  command: string[],
  env: NodeJS.ProcessEnv = {},
): Promise<Measurement> {
  const [program = '', ...args] = command;
  const start = performance.now();
  const child = spawn(program, args, { env: { ...process.env, ...env } });
  let output = '';
  for (const stream of [child.stdout, child.stderr]) stream.on('data', (data) => (output += data));
  let peakMegabytes: number | null = null;
  const readPeak = async (): Promise<void> => {
    const status = await readFile(`/proc/${child.pid}/status`, 'utf8').catch(() => '');
    const kilobytes = /VmHWM:\s*(\d+)/.exec(status)?.[1];
    if (kilobytes) peakMegabytes = Math.round((Number(kilobytes) * 1024) / 1e6);
  };
  const watch = setInterval(() => void readPeak(), 20);
  const [code] = await once(child, 'close').finally(() => clearInterval(watch));
  if (code !== 0) throw new Error(`${program} ended with code ${code}:\n${output}`);
  return { seconds: (performance.now() - start) / 1000, peakMegabytes };
}
