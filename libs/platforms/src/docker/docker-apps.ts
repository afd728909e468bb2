import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { join } from 'node:path';
import type { AdapterContext } from '../adapters.js';
import type { AppObserver, AppPlatform, AppSpec } from '../app-platform.js';
import { LocalPlatform } from '../local/local-platform.js';
import type { RunningTask, TaskExit } from '../platform.js';
import { DockerPlatform } from './docker-platform.js';
import { dockerOptions } from './options.js';
import { keepersFolder } from './order.js';

const OUTPUT_LIMIT = 16 * 2 ** 20;
/** On the machine's own network, every Spring app would want port 8080, open to all. */
const SHARED_PORTS = { 'server.port': '0', 'server.address': '127.0.0.1' };

/** Streams' apps as containers on the runner's machine. The runner starts a failed one again. */
export class DockerApps implements AppPlatform {
  private opened: Promise<{ local: LocalPlatform; containers: DockerPlatform }> | undefined;

  constructor(
    private readonly runtime: string,
    private readonly context: Omit<AdapterContext, 'local'>,
  ) {}

  async run(spec: AppSpec, observer: AppObserver, until: AbortSignal): Promise<void> {
    // An attempt's number is the position at which its output begins, so positions only rise.
    const { attempt, task } =
      (await this.find(spec.instanceId)) ?? (await this.start(spec, observer.position, until));
    const ship = (toTheEnd: boolean): void => {
      for (const { offset, bytes } of task.readOutput(Math.max(0, observer.position - attempt))) {
        const whole = toTheEnd ? bytes : bytes.subarray(0, bytes.lastIndexOf('\n') + 1);
        if (whole.length > 0) observer.output(whole.toString(), attempt + offset + whole.length);
      }
    };
    const shipping = task.outputGrew.subscribe(() => ship(false));
    if (task.startedAt) observer.up({});
    if (!until.aborted) await Promise.race([task.exited, once(until, 'abort')]);
    shipping.unsubscribe();
    if (until.aborted) return;
    ship(true);
    const exit = await task.exited;
    task.forget();
    throw new Error(describeExit(exit));
  }

  async remove(instanceId: number): Promise<void> {
    const { task } = (await this.find(instanceId, AbortSignal.abort())) ?? {};
    task?.stop();
    await task?.exited;
    task?.forget();
  }

  async close(): Promise<void> {
    const opened = await this.opened;
    await opened?.containers.close();
    await opened?.local.close();
  }

  private async find(
    instanceId: number,
    stopped?: AbortSignal,
  ): Promise<{ attempt: number; task: RunningTask } | undefined> {
    if (!existsSync(keepersFolder(this.context.directory))) return undefined;
    const containers = await this.containers();
    const id = (await containers.attempts()).find(({ executionId }) => executionId === instanceId);
    const task = id && (await containers.attach(id, new Date(), stopped));
    return task && task !== 'never-started' ? { attempt: id.attempt, task } : undefined;
  }

  private async start(
    spec: AppSpec,
    attempt: number,
    until: AbortSignal,
  ): Promise<{ attempt: number; task: RunningTask }> {
    const sharesPorts = spec.isSpring && dockerOptions(spec.deployerProperties).network === 'host';
    const asTask = {
      ...spec,
      properties: { ...(sharesPorts && SHARED_PORTS), ...spec.properties },
      executionId: spec.instanceId,
      attempt,
      taskName: spec.label,
      deployment: '',
      timeoutMs: null,
      outputLimit: OUTPUT_LIMIT,
    };
    return { attempt, task: await (await this.containers()).start(asTask, until) };
  }

  private async containers(): Promise<DockerPlatform> {
    const { directory, programsDirectory } = this.context;
    this.opened ??= LocalPlatform.open({
      directory: keepersFolder(directory),
      supervisorScript: join(programsDirectory, 'supervisor.js'),
    }).then((local) => ({
      local,
      containers: new DockerPlatform(this.runtime, { ...this.context, local }, 'app'),
    }));
    return (await this.opened).containers;
  }
}

function describeExit(exit: TaskExit): string {
  if (exit.outcome !== 'exited') return exit.reason;
  return (
    exit.failure ??
    `It ${exit.signal ? `was killed by ${exit.signal}` : `exited with code ${exit.code}`}.`
  );
}
