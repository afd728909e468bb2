import { spawn, type ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { closeSync, mkdtempSync, openSync, rmSync, symlinkSync } from 'node:fs';
import { connect, type Socket } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import { lockHolder } from '@millrace/processes';
import { socketName, type Layout } from './layout.js';

/** The least that any supported system allows: macOS has 104 bytes, with the closing NUL. */
const longestSocketPath = 103;
const startTimeoutMs = 60_000;

// Every page and thread of the supervisor makes each fork dearer.
const nodeFlags = [
  '--optimize-for-size',
  '--max-semi-space-size=1',
  '--v8-pool-size=1',
  '--single-threaded',
];

// Node reports a child that a real-time signal killed as having exited with 0. Tasks therefore
// inherit those signals as ignored, and see them only if they install a handler.
const realTimeSignals = Array.from({ length: 31 }, (_, index) => 34 + index).join(' ');
const wrapper = `${process.platform === 'linux' ? `trap '' ${realTimeSignals}; ` : ''}exec "$@"`;

/** Null when no supervisor is listening. */
export async function connectIfListening({ root }: Layout): Promise<Socket | null> {
  let path = `${root}/${socketName}`;
  const shortcut = Buffer.byteLength(path) > longestSocketPath && mkdtempSync('/tmp/millrace-');
  try {
    if (shortcut) {
      symlinkSync(root, `${shortcut}/to`);
      path = `${shortcut}/to/${socketName}`;
    }
    const socket = connect(path);
    await once(socket, 'connect');
    return socket;
  } catch (error) {
    const absent = ['ENOENT', 'ECONNREFUSED', 'ECONNRESET', 'EAGAIN'];
    if (absent.includes(errorCode(error) ?? '')) return null;
    throw error;
  } finally {
    if (shortcut) rmSync(shortcut, { recursive: true, force: true });
  }
}

async function spawnSupervisor(layout: Layout, script: string): Promise<ChildProcess> {
  const log = openSync(layout.log, 'a', 0o600);
  try {
    const command = [process.execPath, ...nodeFlags, script, layout.root];
    const child = spawn('/bin/sh', ['-c', wrapper, 'sh', ...command], {
      cwd: layout.root,
      detached: true,
      stdio: ['ignore', 'ignore', log],
      env: { PATH: process.env['PATH'], LD_LIBRARY_PATH: process.env['LD_LIBRARY_PATH'] },
    });
    child.unref();
    await once(child, 'spawn');
    return child;
  } finally {
    closeSync(log);
  }
}

/** Connects to the directory's supervisor, starting one if need be. */
export async function connectOrStart(layout: Layout, script: string): Promise<Socket> {
  const deadline = performance.now() + startTimeoutMs;
  let child: ChildProcess | undefined;
  try {
    while (performance.now() < deadline) {
      const socket = await connectIfListening(layout);
      if (socket) {
        // One that lost the race but is slow to start could otherwise take over after a shutdown.
        if (child && lockHolder(layout.root)?.pid !== child.pid) child.kill('SIGKILL');
        return socket;
      }
      if (child?.exitCode) throw new Error(`it ended with exit code ${child.exitCode}`);
      const starting = child?.exitCode === null && child.signalCode === null;
      if (!starting && !lockHolder(layout.root)) child = await spawnSupervisor(layout, script);
      await sleep(10);
    }
    throw new Error(`it did not answer within ${startTimeoutMs / 1000} s`);
  } catch (cause) {
    throw new MillraceError('SUPERVISOR_UNAVAILABLE', {
      kind: 'unavailable',
      message: `The supervisor of local tasks could not be started: ${describeError(cause)}.`,
      remedy: `See ${layout.log}, and check that its disk has room.`,
      cause,
    });
  }
}
