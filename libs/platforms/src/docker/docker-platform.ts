import { existsSync, mkdirSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { describeError } from '@millrace/contracts';
import type { AdapterContext } from '../adapters.js';
import { entryPoint } from '../entry-point.js';
import { attemptKey, parseAttemptKey } from '../local/layout.js';
import type { AttemptId, ContainerSpec, Platform, RunningTask, TaskExit } from '../platform.js';
import { codeOrSignal } from '../remote/exit-status.js';
import { dockerOptions, imageOf } from './options.js';
import { type Order, ORDER_VARIABLE, readReport, type Report } from './order.js';
import { Runtime } from './runtime.js';

const LOOK_MS = 50;
/** Beyond the task's own grace period, for the keeper to learn the end and remove the container. */
const KEEPER_GRACE_MS = 60_000;

/** Runs images on this machine. Each container has a keeper, which is a task of the local platform. */
export class DockerPlatform implements Platform<ContainerSpec> {
  private closed = false;

  constructor(
    private readonly runtime: string,
    private readonly context: AdapterContext,
    private readonly prefix = 'task',
  ) {
    mkdirSync(context.directory, { recursive: true, mode: 0o700 });
  }

  async start(spec: ContainerSpec, stopped?: AbortSignal): Promise<RunningTask> {
    const { executionId, attempt, secrets, timeoutMs, stopGraceMs, outputLimit } = spec;
    const { local, programsDirectory } = this.context;
    const { style, network, ...options } = dockerOptions(spec.deployerProperties);
    const { args, env, secretEnv } = entryPoint(spec, style);
    const order: Order = {
      ...options,
      runtime: this.runtime,
      folder: this.folderOf(spec),
      name: this.nameOf(spec),
      image: imageOf(spec.uri),
      args,
      env: { ...env, ...secretEnv },
      timeoutMs,
      stopGraceMs,
    };
    mkdirSync(order.folder, { recursive: true });
    const keeper = await local.start({
      executionId,
      attempt,
      secrets,
      outputLimit,
      command: process.execPath,
      args: [join(programsDirectory, 'container-keeper.js')],
      env: { ...runtimeVariables(), [ORDER_VARIABLE]: JSON.stringify(order) },
      timeoutMs: null,
      stopGraceMs: stopGraceMs + KEEPER_GRACE_MS,
    });
    return this.follow(spec, keeper, stopped);
  }

  async attach(
    id: AttemptId,
    claimedAt: Date,
    stopped?: AbortSignal,
  ): Promise<RunningTask | 'never-started'> {
    const keeper = await this.context.local.attach(id, claimedAt);
    return keeper === 'never-started' ? keeper : this.follow(id, keeper, stopped);
  }

  async attempts(): Promise<AttemptId[]> {
    return (await this.context.local.attempts()).filter((id) => existsSync(this.folderOf(id)));
  }

  async leftovers(): Promise<number[]> {
    return (await this.strays()).map(({ executionId }) => executionId);
  }

  async removeLeftovers(executionIds: number[]): Promise<void> {
    for (const id of await this.strays()) {
      if (!executionIds.includes(id.executionId)) continue;
      await this.tidy(id);
      rmSync(this.folderOf(id), { recursive: true });
    }
  }

  async close(): Promise<void> {
    this.closed = true;
  }

  /** Resolves once the container runs or its keeper has ended. */
  private async follow(
    id: AttemptId,
    keeper: RunningTask,
    stopped?: AbortSignal,
  ): Promise<RunningTask> {
    const folder = this.folderOf(id);
    const exited = keeper.exited.then((exit) => this.exitOf(id, exit));
    for (let ended = false; !ended && !readReport(folder).startedAt;) {
      if (this.closed) throw new Error('The platform was closed.');
      if (stopped?.aborted) keeper.stop();
      ended = await Promise.race([exited.then(() => true), sleep(LOOK_MS, false)]);
    }
    const { startedAt } = readReport(folder);
    return {
      startedAt: startedAt ? new Date(startedAt) : null,
      exited,
      outputGrew: keeper.outputGrew,
      readOutput: (fromOffset) => keeper.readOutput(fromOffset),
      stop: () => keeper.stop(),
      forget() {
        keeper.forget();
        rmSync(folder, { recursive: true, force: true });
      },
    };
  }

  private async exitOf(id: AttemptId, keeper: TaskExit): Promise<TaskExit> {
    if (keeper.outcome === 'not-started') return keeper;
    const report = readReport(this.folderOf(id));
    const problem = await this.tidy(id).catch(describeError);
    if (problem) this.context.log(`Cannot remove the container ${this.nameOf(id)}: ${problem}`);
    return { ...endOf(report, keeper, !problem), externalId: this.nameOf(id) };
  }

  /** A keeper that was killed leaves its container behind, perhaps running. */
  private async tidy(id: AttemptId): Promise<void> {
    if (!readReport(this.folderOf(id)).tidy)
      await new Runtime(this.runtime).remove(this.nameOf(id));
  }

  /** Folders whose keepers have been forgotten without them. */
  private async strays(): Promise<AttemptId[]> {
    const keys = readdirSync(this.context.directory);
    const known = new Set((await this.context.local.attempts()).map(attemptKey));
    return keys.flatMap((key) => (known.has(key) ? [] : (parseAttemptKey(key) ?? [])));
  }

  private folderOf(id: AttemptId): string {
    return join(this.context.directory, attemptKey(id));
  }

  private nameOf(id: AttemptId): string {
    return `millrace-${this.context.installationId.slice(0, 8)}-${this.prefix}-${attemptKey(id)}`;
  }
}

function endOf(
  { startedAt, notStarted, ended }: Report,
  keeper: TaskExit,
  gone: boolean,
): TaskExit {
  const { at } = keeper;
  if (notStarted) return { outcome: 'not-started', reason: notStarted, at };
  if (keeper.outcome !== 'exited') return keeper;
  if (!ended) {
    if (!startedAt && keeper.interruptedBy && gone)
      return { outcome: 'not-started', reason: 'It was stopped before its container started.', at };
    const fate = gone ? 'It has been removed.' : 'It may still be running.';
    return { outcome: 'unknown', reason: `Contact with the container was lost. ${fate}`, at };
  }
  const { status, outOfMemory, timedOut } = ended;
  return {
    ...keeper,
    ...codeOrSignal(status),
    interruptedBy: timedOut ? 'timeout' : keeper.interruptedBy,
    ...(outOfMemory && status !== 0 && { failure: 'The container ran out of memory.' }),
  };
}

/** The runtime finds its daemon, logins and proxies by these. */
function runtimeVariables(): Record<string, string> {
  const entries = Object.entries(process.env).filter(([name]) => !name.startsWith('MILLRACE_'));
  return Object.fromEntries(entries) as Record<string, string>;
}
