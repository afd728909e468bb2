import { hash } from 'node:crypto';
import type { ContainerSpec } from '../platform.js';
import type { Foundation, Resource } from './foundation.js';
import { Refusal } from './http.js';
import type { Options } from './options.js';
import { bitsOf, type StagedApp, Staging, type Surroundings, type WantedApp } from './staging.js';

const TASK_LABEL = 'millrace-task';
const ACCOUNT_LABEL = 'millrace-account';
/** A label is too short for a task's name. */
const TASK_NAME_NOTE = 'millrace-task-name';
/** A task has this label, set to the installation's id, until its result is in the store. */
export const OPEN_LABEL = 'millrace-open';
export const UNFINISHED = { states: 'PENDING,RUNNING,CANCELING' };

interface TaskApp extends Resource {
  metadata: { annotations: Record<string, string> };
}

/** Each task definition has one app, which is staged once and replaced when the task changes. */
export class TaskApps {
  private readonly staging: Staging;
  private readonly account: string;
  private readonly staged = new Map<string, { name: string; app: Promise<StagedApp> }>();

  constructor(
    private readonly foundation: Foundation,
    private readonly context: Surroundings,
  ) {
    this.staging = new Staging(foundation, context);
    this.account = hash('sha256', `${context.installationId} ${foundation.accountName}`).slice(
      0,
      32,
    );
  }

  async appFor(spec: ContainerSpec, options: Options): Promise<StagedApp> {
    const { taskName, uri, deployment } = spec;
    if (!options.push) return this.pushedByOthers(taskName);
    const bits = bitsOf(spec, this.context);
    const task = hash('sha256', `${this.account} ${taskName}`).slice(0, 32);
    // The name says what the app holds, so launchers agree on it without a word.
    const content = hash('sha256', `${task} ${deployment} ${await bits?.digest()}`);
    const name = `${taskName.slice(0, 50)}-${content.slice(0, 12)}`;
    const known = this.staged.get(taskName);
    if (known?.name === name) return known.app;
    const labels = { [TASK_LABEL]: task, [ACCOUNT_LABEL]: this.account };
    const annotations = { [TASK_NAME_NOTE]: taskName };
    const app = this.deploy({ name, labels, annotations, uri, bits, options });
    this.staged.set(taskName, { name, app });
    app.catch(() => this.doubt(taskName));
    return app;
  }

  /** Undefined if the app is not staged. */
  async asItIs(guid: string): Promise<StagedApp | undefined> {
    const droplet = await this.staging.dropletOf(guid);
    return droplet && { guid, droplet };
  }

  /** The next launch looks for the app again. */
  doubt(taskName: string): void {
    this.staged.delete(taskName);
  }

  /** Apps that others have pushed have no label, and so are never deleted. */
  async removeAbandoned(abandonedAmong: (taskNames: string[]) => Promise<string[]>): Promise<void> {
    const label_selector = `${ACCOUNT_LABEL}=${this.account}`;
    const apps = await this.foundation.find<TaskApp>('apps', { label_selector });
    const byTask = Map.groupBy(apps, ({ metadata }) => metadata.annotations[TASK_NAME_NOTE] ?? '');
    for (const taskName of await abandonedAmong([...byTask.keys()])) {
      // Deleting takes a while, in which a later one may have been defined again.
      if ((await abandonedAmong([taskName])).length === 0) continue;
      this.doubt(taskName);
      for (const { guid } of byTask.get(taskName) ?? [])
        if ((await this.foundation.countTasks({ app_guids: guid, ...UNFINISHED })) === 0)
          await this.staging.delete(guid);
    }
  }

  private async deploy(wanted: WantedApp): Promise<StagedApp> {
    const { foundation } = this;
    const label_selector = `${TASK_LABEL}=${wanted.labels[TASK_LABEL]}`;
    for (const { guid, name } of await foundation.find('apps', { label_selector })) {
      if (name === wanted.name) continue;
      // Deleting an app ends its tasks, and takes their results with it.
      const running = await foundation.countTasks({ app_guids: guid, ...UNFINISHED });
      if (running > 0) {
        throw new Refusal(
          `Unable to update application due to currently running applications: the app ${name} has ${running} running.`,
          'Launch again when they have ended.',
        );
      }
      const unrecorded = await foundation.countTasks({
        app_guids: guid,
        label_selector: OPEN_LABEL,
      });
      if (unrecorded === 0) await this.staging.delete(guid);
    }
    return this.staging.stage(wanted);
  }

  private async pushedByOthers(name: string): Promise<StagedApp> {
    const app = await this.staging.findApp(name);
    const staged = app && (await this.asItIs(app.guid));
    if (staged) return staged;
    throw new Refusal(
      `The space has no staged app called ${name}.`,
      'Push it, or leave out cloudfoundry.pushTaskAppsEnabled=false.',
    );
  }
}
