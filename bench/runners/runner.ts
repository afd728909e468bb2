import { setTimeout as sleep } from 'node:timers/promises';
import { installOnce, run } from '@millrace/testing';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import type { Contender, Rival } from '../bench.js';

const SETTLE_MS = 300;

/** Runs tasks that do nothing, 20 at most at once. A call ends when their ends are visible. */
export interface Runner {
  one(): Promise<unknown>;
  /** With a request for each. */
  singly(count: number): Promise<unknown>;
  inBulk(count: number): Promise<unknown>;
  chain(steps: number): Promise<unknown>;
  split(steps: number): Promise<unknown>;
}

export interface Peer extends Rival {
  /** Its processes are suspended except during this, so that they take no CPU from the others. */
  awake<T>(work: () => Promise<T>): Promise<T>;
}

/** `limber` runs unmeasured after each waking, and takes the cost of the timers that fell due. */
export function suspended(pids: number[], limber: () => Promise<unknown>): Peer['awake'] {
  const signal = (name: NodeJS.Signals): void => pids.forEach((pid) => process.kill(pid, name));
  signal('SIGSTOP');
  return async (work) => {
    signal('SIGCONT');
    await limber();
    await sleep(SETTLE_MS);
    const result = await work();
    // What it still has to write must not fall into its next turn.
    await sleep(SETTLE_MS);
    signal('SIGSTOP');
    return result;
  };
}

export function turnOf<P extends Peer, Result>(
  peer: P | undefined,
  measure: (peer: P) => Promise<Result>,
  note = peer?.note,
): Contender<Result> | undefined {
  return peer && { name: peer.name, note, measure: () => peer.awake(() => measure(peer)) };
}

/** Installs npm packages into a cache folder of their own, and gives that folder. */
export function installPackages(name: string, packages: string[]): Promise<string> {
  return installOnce(name, async (cwd) => {
    writeFileSync(join(cwd, 'package.json'), '{}');
    await run('npm', ['install', '--save-exact', '--ignore-scripts', '--no-audit', ...packages], {
      cwd,
    });
    return cwd;
  });
}
