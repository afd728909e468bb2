import { once } from 'node:events';
import {
  chmodSync,
  closeSync,
  openSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
} from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import { identify, isAlive, type ProcessIdentity } from '@millrace/processes';
import { handOver, spawnOnCluster, type Account } from './account.js';
import { host, isPortTaken } from './connection.js';
import { lastLines, readIfPresent, writePrivateJson, type Files } from './files.js';

const readyPollMs = 3;
const logLimit = 10 * 1024 * 1024;
/** How long the sessions of a server that was killed get to notice, and let go of its memory. */
const orphanWaitMs = 30_000;

/** On the command line, where no edit of postgresql.conf and no ALTER SYSTEM overrides them. */
const settings = {
  listen_addresses: host,
  unix_socket_directories: '',
  max_connections: 300,
  fsync: 'on',
  synchronous_commit: 'on',
  jit: 'off',
  log_checkpoints: 'off',
};

/** The inode keeps a copy of a data directory from taking the original's server for its own. */
interface ServerRecord extends ProcessIdentity {
  clusterInode: string;
}

function clusterInode(files: Files): string {
  return String(statSync(files.cluster, { bigint: true, throwIfNoEntry: false })?.ino);
}

export function runningServer(files: Files): ProcessIdentity | null {
  const record = JSON.parse(readIfPresent(files.server) ?? 'null') as ServerRecord | null;
  return record && isAlive(record) && record.clusterInode === clusterInode(files) ? record : null;
}

/** The lines of postmaster.pid are set out in PostgreSQL's src/include/utils/pidfile.h. */
function readPidFile(files: Files): { pid: number; port: number; ready: boolean } {
  const lines = readIfPresent(join(files.cluster, 'postmaster.pid'))?.split('\n') ?? [];
  return { pid: Number(lines[0]), port: Number(lines[3]), ready: lines[7]?.trim() === 'ready' };
}

/** Waits out the start, and any recovery. False when the server ends instead. */
async function becomesReady(files: Files, server: ProcessIdentity): Promise<boolean> {
  while (isAlive(server)) {
    const { pid, ready } = readPidFile(files);
    if (ready && pid === server.pid) return true;
    await sleep(readyPollMs);
  }
  return false;
}

/**
 * Waits for a server that another process started. After one session crashes, a server recovers
 * while postmaster.pid goes on saying "ready", so only a connection tells.
 */
export async function adopt(files: Files, server: ProcessIdentity, url: string): Promise<boolean> {
  const { default: pg } = await import('pg');
  while (await becomesReady(files, server)) {
    const client = new pg.Client({ connectionString: url, ssl: false }).on(
      'error',
      () => undefined,
    );
    try {
      await client.connect();
      return true;
    } catch (error) {
      // 57P03 is cannot_connect_now; a connection that the server cuts off has no code.
      const passing = ['57P03', 'ECONNRESET', 'EPIPE', undefined].includes(errorCode(error));
      if (!passing && readPidFile(files).ready && isAlive(server)) {
        throw new MillraceError('PRIVATE_DATABASE_REFUSED', {
          kind: 'unavailable',
          message: `The private database is running but refuses Millrace: ${describeError(error)}.`,
          remedy: `Check ${files.connection}. A new port there takes effect after "millrace down".`,
        });
      }
      await sleep(10);
    } finally {
      await client.end();
    }
  }
  return false;
}

/**
 * PostgreSQL takes any process with the file's id, even a zombie, for a running server. Removing
 * the file is safe, because it also refuses to start while its shared memory is in use.
 */
async function removeStalePidFile(files: Files): Promise<void> {
  const { pid, port } = readPidFile(files);
  const startedByHand = pid > 0 && port > 0 && identify(pid) && (await isPortTaken(port));
  if (!startedByHand) rmSync(join(files.cluster, 'postmaster.pid'), { force: true });
}

interface Launch {
  bin: string;
  account: Account;
  port: number;
}

async function spawnServer(files: Files, launch: Launch): Promise<ProcessIdentity | null> {
  const { bin, account, port } = launch;
  const options = Object.entries({ ...settings, port }).map(
    ([name, value]) => `--${name}=${value}`,
  );
  // The shell holds the server back until its identity is on disk, so that none ever runs unknown.
  const gate = 'read -r _ && exec "$@" </dev/null';
  const output = openSync(files.log, 'a', 0o600);
  const child = spawnOnCluster(['/bin/sh', '-c', gate, 'sh', join(bin, 'postgres'), ...options], {
    cluster: files.cluster,
    account,
    output,
    detached: true,
  });
  closeSync(output);
  child.unref();
  await once(child, 'spawn');
  try {
    const server = identify(child.pid as number);
    if (server) writePrivateJson(files.server, { ...server, clusterInode: clusterInode(files) });
    child.stdin?.write('\n');
    return server;
  } finally {
    child.stdin?.end();
  }
}

/** Returns where this run's part of the log begins. */
function rotateLog(log: string): number {
  const size = statSync(log, { throwIfNoEntry: false })?.size ?? 0;
  if (size <= logLimit) return size;
  renameSync(log, `${log}.old`);
  return 0;
}

export async function startServer(files: Files, launch: Launch): Promise<void> {
  handOver(files.cluster, launch.account);
  chmodSync(files.cluster, 0o700);
  const patience = performance.now() + orphanWaitMs;
  for (;;) {
    await removeStalePidFile(files);
    const logStart = rotateLog(files.log);
    const server = await spawnServer(files, launch);
    if (server && (await becomesReady(files, server))) return;

    if (await isPortTaken(launch.port)) {
      throw new MillraceError('PRIVATE_DATABASE_PORT_TAKEN', {
        kind: 'conflict',
        message: `The private database's port, ${launch.port}, is taken by another program.`,
        remedy: `Stop that program, or set another "port" in ${files.connection}.`,
      });
    }
    const said = readFileSync(files.log).subarray(logStart).toString();
    if (!said.includes('pre-existing shared memory block') || performance.now() > patience) {
      throw new MillraceError('PRIVATE_DATABASE_NOT_STARTED', {
        kind: 'unavailable',
        message: `The private database did not start. PostgreSQL said:\n${lastLines(said)}`,
        remedy: `Correct that and start again. The whole log is ${files.log}.`,
      });
    }
    await sleep(200);
  }
}
