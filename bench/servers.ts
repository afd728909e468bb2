// What the suites start. Each is ended with the suite.
import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import type { MillraceClient } from '@millrace/client';
import { startPrivatePostgres, stopPrivatePostgres } from '@millrace/private-postgres';
import { signalGroup, whenGroupGone } from '@millrace/processes';
import {
  createTestDatabase,
  spawnTied,
  TestServer,
  type TestServerOptions,
  untilPrinted,
} from '@millrace/testing';
import { type Bench, TRUE } from './bench.js';

/** SCDF takes minutes on a busy machine. */
const START_LIMIT_MS = 600_000;

export function temporaryFolder(bench: Bench): string {
  const folder = mkdtempSync(join(tmpdir(), 'millrace-bench-'));
  bench.defer(() => rmSync(folder, { recursive: true, force: true, maxRetries: 3 }));
  return folder;
}

const withPostgres = new WeakSet<Bench>();

/**
 * Points the test kit at a PostgreSQL of the suite's own. It has the settings of Millrace's private
 * one, so `fsync` and `synchronous_commit` are on for everybody.
 */
export async function usePostgres(bench: Bench): Promise<void> {
  if (withPostgres.has(bench)) return;
  withPostgres.add(bench);
  const directory = temporaryFolder(bench);
  bench.defer(() => stopPrivatePostgres(directory));
  const { url } = await startPrivatePostgres({ directory, install: 'ask', log: () => undefined });
  process.env.MILLRACE_TEST_DATABASE_URL = url;
}

export async function createDatabase(bench: Bench): Promise<string> {
  await usePostgres(bench);
  return createTestDatabase();
}

/** `millrace up` with its defaults, and the task `nothing`. */
export async function startMillrace(
  bench: Bench,
  options: TestServerOptions = {},
): Promise<TestServer> {
  const server = await TestServer.start({ privateDatabase: true, ...options });
  bench.defer(() => server.stop());
  await defineTask(server.client, 'nothing', TRUE);
  return server;
}

export async function defineTask(
  client: MillraceClient,
  name: string,
  path: string,
): Promise<void> {
  await client.apps.register({ type: 'task', name, uri: pathToFileURL(path).href });
  await client.tasks.create({ name, definition: name });
}

export interface Program {
  pid: number;
  stop(): Promise<unknown>;
}

/** Starts a peer's process, which dies with this one, and waits until it prints that it is ready. */
export async function startProgram(
  bench: Bench,
  plan: { command: string[]; folder: string; ready: RegExp; environment?: Record<string, string> },
): Promise<Program> {
  const child = spawnTied(plan, plan.folder);
  const { pid } = child;
  if (!pid) throw new Error(`Cannot start ${plan.command[0]}.`);
  const stop = bench.defer(() => signalGroup(pid, 'SIGKILL') && whenGroupGone(pid));
  await untilPrinted(child, plan.ready, START_LIMIT_MS);
  return { pid, stop };
}
