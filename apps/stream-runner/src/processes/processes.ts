import { existsSync } from 'node:fs';
import { rm } from 'node:fs/promises';
import { join } from 'node:path';
import {
  type AttemptId,
  LocalPlatform,
  type RunningTask,
  stopLocalTasks,
  type TaskSpec,
} from '@millrace/platforms';
import type { Resources } from '@millrace/service';
import { processesFolder } from '../folders.js';
import { LinkServer } from './link-server.js';

export interface AppProcess {
  attempt: number;
  task: RunningTask;
}

/**
 * The apps that run as processes. They outlive the runner, and the platform's records, kept under
 * each instance's id, say whether one has been started. Nothing is opened until it is needed.
 */
export class Processes {
  readonly links: LinkServer;
  private readonly folder: string;
  private opened: Promise<LocalPlatform> | undefined;

  constructor(
    private readonly resources: Resources,
    directory: string,
  ) {
    this.folder = processesFolder(directory);
    this.links = new LinkServer(join(directory, 'port'), resources.installation.signingKey);
  }

  async find(instanceId: number): Promise<AppProcess | undefined> {
    const found = (await this.attempts()).find(({ executionId }) => executionId === instanceId);
    const task = found && (await (await this.platform()).attach(found, new Date()));
    return task && task !== 'never-started' ? { attempt: found.attempt, task } : undefined;
  }

  async start(spec: TaskSpec): Promise<AppProcess> {
    return { attempt: spec.attempt, task: await (await this.platform()).start(spec) };
  }

  /** Stops an instance's process if it has one, and removes what it left. */
  async stop(instanceId: number): Promise<void> {
    const { task } = (await this.find(instanceId)) ?? {};
    task?.stop();
    await task?.exited;
    task?.forget();
    await (await this.opened)?.removeLeftovers([instanceId]);
  }

  async stopAllBut(instanceIds: number[]): Promise<void> {
    const strays = (await this.attempts()).filter(
      ({ executionId }) => !instanceIds.includes(executionId),
    );
    await Promise.all(strays.map(({ executionId }) => this.stop(executionId)));
  }

  /** Stops every process, and their supervisor. */
  async clear(): Promise<void> {
    await this.close();
    await stopLocalTasks(this.folder);
    await rm(this.folder, { recursive: true, force: true });
  }

  async close(): Promise<void> {
    const { opened } = this;
    this.opened = undefined;
    await Promise.all([opened?.then((platform) => platform.close()), this.links.close()]);
  }

  private async attempts(): Promise<AttemptId[]> {
    return existsSync(this.folder) ? (await this.platform()).attempts() : [];
  }

  private platform(): Promise<LocalPlatform> {
    const supervisorScript = join(this.resources.programsDirectory, 'supervisor.js');
    return (this.opened ??= LocalPlatform.open({ directory: this.folder, supervisorScript }).catch(
      (error: unknown) => {
        this.opened = undefined;
        throw error;
      },
    ));
  }
}
