import { type ChildProcess, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtemp, rm } from 'node:fs/promises';
import { type AddressInfo, createServer } from 'node:net';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { signalGroup, whenGroupGone } from '@millrace/processes';

const START_LIMIT_MS = 110_000;
const KEPT_OUTPUT = 20_000;

export interface BrokerServerOptions {
  /** Adds a listener that wants TLS and a login. Needs `openssl`. */
  secure?: boolean;
  /** Further lines for its configuration file. */
  settings?: string[];
}

export interface RunningBroker {
  url: string;
  /** With the login and the certificate authority, if the secure listener was asked for. */
  secureUrl: string | undefined;
  /** Ends it with SIGKILL, and keeps its data. */
  kill(): Promise<void>;
  /** Starts it again on the same ports and data, after killing it if it still runs. */
  restart(): Promise<void>;
  /** Ends it and deletes its data. */
  stop(): Promise<void>;
}

export interface BrokerPlan extends Pick<RunningBroker, 'url' | 'secureUrl'> {
  command: string[];
  environment?: Record<string, string>;
  /** What it prints once it serves clients. */
  ready: RegExp;
}

/** Runs a broker in a temporary folder, which `prepare` fills. */
export async function startBroker(
  prepare: (folder: string) => Promise<BrokerPlan>,
): Promise<RunningBroker> {
  const folder = await mkdtemp(join(tmpdir(), 'millrace-broker-'));
  let child: ChildProcess | undefined;
  const kill = async (): Promise<void> => {
    const group = child?.pid;
    child = undefined;
    if (group !== undefined && signalGroup(group, 'SIGKILL')) await whenGroupGone(group);
  };
  const stop = async (): Promise<void> => {
    await kill();
    await rm(folder, { recursive: true, force: true, maxRetries: 3 });
  };
  try {
    const plan = await prepare(folder);
    const restart = async (): Promise<void> => {
      await kill();
      child = spawnTied(plan, folder);
      await untilPrinted(child, plan.ready);
    };
    await restart();
    return { url: plan.url, secureUrl: plan.secureUrl, kill, restart, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Ports that are free now, and differ from each other. */
export async function freePorts<Name extends string>(
  ...names: Name[]
): Promise<Record<Name, number>> {
  const servers = names.map(() => createServer().listen(0, '127.0.0.1'));
  await Promise.all(servers.map((server) => once(server, 'listening')));
  const ports = servers.map((server, n) => [names[n], (server.address() as AddressInfo).port]);
  await Promise.all(servers.map((server) => once(server.close(), 'close')));
  return Object.fromEntries(ports) as Record<Name, number>;
}

/** The pipe on descriptor 3 closes however this process ends, and the group then kills itself. */
export function spawnTied(
  { command, environment }: Pick<BrokerPlan, 'command' | 'environment'>,
  folder: string,
): ChildProcess {
  return spawn('sh', ['-c', '(read _ <&3; kill -KILL 0) & exec "$@" 2>&1', 'sh', ...command], {
    cwd: folder,
    env: { ...process.env, ...environment },
    detached: true,
    stdio: ['ignore', 'pipe', 'ignore', 'pipe'],
  });
}

export function untilPrinted(
  child: ChildProcess,
  ready: RegExp,
  limitMs = START_LIMIT_MS,
): Promise<void> {
  let output = '';
  let timer: NodeJS.Timeout;
  return new Promise<void>((resolve, reject) => {
    const fail = (what: string): void => reject(new Error(`The server ${what}:\n${output}`));
    timer = setTimeout(fail, limitMs, 'did not start');
    child.on('error', reject).on('exit', () => fail('ended while starting'));
    child.stdout?.setEncoding('utf8').on('data', (text: string) => {
      output = output.slice(-KEPT_OUTPUT) + text;
      if (ready.test(output)) resolve();
    });
  }).finally(() => {
    clearTimeout(timer);
    child.stdout?.removeAllListeners('data');
  });
}
