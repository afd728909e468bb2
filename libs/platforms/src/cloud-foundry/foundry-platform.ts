import { randomBytes } from 'node:crypto';
import { once } from 'node:events';
import { describeError, MillraceError } from '@millrace/contracts';
import { EMPTY } from 'rxjs';
import { entryPoint } from '../entry-point.js';
import { attemptKey, parseAttemptKey } from '../local/layout.js';
import type { AttemptId, ContainerSpec, Platform, RunningTask } from '../platform.js';
import { type Foundation, named } from './foundation.js';
import { FoundryTask, hasEnded, OUTPUT_LIMIT_NOTE, type TaskResource } from './foundry-task.js';
import { Refusal, unless } from './http.js';
import { optionsOf } from './options.js';
import { bitsOf, type StagedApp, type Surroundings } from './staging.js';
import { startCommand } from './start-command.js';
import { OPEN_LABEL, TaskApps } from './task-apps.js';
import { scriptVariable, SUPERSEDED, taskCommand, taskScript } from './task-script.js';
import { TaskWatch } from './task-watch.js';

/** Runs attempts as tasks in a Cloud Foundry space. */
export class FoundryPlatform implements Platform<ContainerSpec> {
  private readonly apps: TaskApps;
  private readonly watch: TaskWatch;
  private readonly followed = new Map<string, FoundryTask>();
  /** Attempts whose creation got no answer. Until a lookup works, nobody can say that they did not start. */
  private readonly unanswered = new Set<string>();
  private readonly turns = new Map<string, Promise<unknown>>();
  private readonly forgetting = new Set<Promise<void>>();
  private readonly prefix: string;

  constructor(
    private readonly foundation: Foundation,
    private readonly context: Surroundings,
  ) {
    this.apps = new TaskApps(foundation, context);
    this.watch = new TaskWatch(foundation, context);
    this.prefix = `millrace-${context.installationId.slice(0, 8)}-`;
  }

  async start(
    spec: ContainerSpec,
    stopped = new AbortController().signal,
    isUnfinished?: () => Promise<boolean>,
  ): Promise<RunningTask> {
    let resource;
    try {
      resource = await this.launch(spec, stopped, isUnfinished);
    } catch (error) {
      // Somebody has deleted the app, and the next try stages it again.
      const isStale = error instanceof Refusal && error.status === 404;
      if (isStale) this.apps.doubt(spec.taskName);
      const isFinal = stopped.aborted || (error instanceof MillraceError && !isStale);
      if (!isFinal || this.unanswered.has(this.nameOf(spec))) throw error;
      return notStarted(describeError(error).replaceAll('\n', ' '));
    }
    return this.follow(spec, resource, spec.secrets, stopped);
  }

  async attach(
    id: AttemptId,
    _claimedAt: Date,
    stopped?: AbortSignal,
    secretsOf = (): string[] => [],
  ): Promise<RunningTask | 'never-started'> {
    const resource = await this.lookUp(id);
    if (!resource) return 'never-started';
    // A crash can have come before the script was taken off the app.
    await this.setScript(resource.relationships.app.data.guid, id, null).catch(unless(404));
    const secrets = await Promise.try(secretsOf).catch(() => undefined);
    return this.follow(id, resource, secrets, stopped);
  }

  async attempts(): Promise<AttemptId[]> {
    return (await this.watch.list()).flatMap((resource) => this.idOf(resource) ?? []);
  }

  async leftovers(): Promise<number[]> {
    return (await this.strays()).flatMap((resource) => this.idOf(resource)?.executionId ?? []);
  }

  async removeLeftovers(executionIds: number[]): Promise<void> {
    if (executionIds.length === 0) return;
    for (const resource of await this.strays())
      if (executionIds.includes(this.idOf(resource)?.executionId ?? 0)) await this.unlist(resource);
  }

  removeDeployments(abandonedAmong: (taskNames: string[]) => Promise<string[]>): Promise<void> {
    return this.apps.removeAbandoned(abandonedAmong);
  }

  async close(): Promise<void> {
    await Promise.race([Promise.all(this.forgetting), once(AbortSignal.timeout(2000), 'abort')]);
    await this.foundation.close();
  }

  private async launch(
    spec: ContainerSpec,
    stopped: AbortSignal,
    isUnfinished?: () => Promise<boolean>,
  ): Promise<TaskResource> {
    const created = this.unanswered.has(this.nameOf(spec)) && (await this.lookUp(spec));
    if (created) return created;
    const options = optionsOf(spec.deployerProperties, spec.isSpring);
    stopped.throwIfAborted();
    // An old app is deleted only once its tasks are off the list.
    await Promise.all(this.forgetting);
    const app =
      (await this.managersApp(spec)) ??
      (await Promise.race([this.apps.appFor(spec, options), rejection(stopped)]));
    const nonce = randomBytes(8).toString('hex');
    const command = startCommand(app.droplet, options, bitsOf(spec, this.context));
    const script = taskScript(spec, entryPoint(spec, options.style), command, nonce);
    const task = {
      name: this.nameOf(spec),
      command: taskCommand(spec, nonce),
      memory_in_mb: options.memory,
      disk_in_mb: options.disk,
      metadata: {
        labels: { [OPEN_LABEL]: this.context.installationId },
        annotations: { [OUTPUT_LIMIT_NOTE]: String(spec.outputLimit) },
      },
    };
    return this.inTurn(app.guid, async () => {
      // Staging takes minutes, in which another launcher may have taken the attempt over and run it.
      if ((await isUnfinished?.()) === false) throw new Refusal('The attempt is already over.');
      try {
        // The API takes no idempotency key. With a new nonce first, a task from an earlier try
        // is either found by the lookup, or is created too late to run anything.
        await this.setScript(app.guid, spec, script);
        return (await this.lookUp(spec)) ?? (await this.create(app.guid, task, stopped));
      } finally {
        await this.setScript(app.guid, spec, null).catch(() => undefined);
      }
    });
  }

  /** Each worker has a name of its own, and would otherwise wait for a staging of its own. */
  private async managersApp({ managerId }: ContainerSpec): Promise<StagedApp | undefined> {
    if (managerId === undefined) return undefined;
    const open = await this.watch.list();
    const manager = open.findLast((each) => this.idOf(each)?.executionId === managerId);
    return manager && this.apps.asItIs(manager.relationships.app.data.guid);
  }

  private async create(
    app: string,
    task: { name: string },
    stopped: AbortSignal,
  ): Promise<TaskResource> {
    stopped.throwIfAborted();
    try {
      return await this.foundation.call('POST', `/v3/apps/${app}/tasks`, task);
    } catch (error) {
      if (!(error instanceof Refusal)) this.unanswered.add(task.name);
      throw error;
    }
  }

  /** One at a time for each app, so that a task does not get the scripts of its siblings. */
  private inTurn<T>(app: string, step: () => Promise<T>): Promise<T> {
    const turn = (this.turns.get(app) ?? Promise.resolve()).then(step, step);
    this.turns.set(app, turn);
    return turn;
  }

  private async setScript(app: string, id: AttemptId, script: string | null): Promise<void> {
    const change = { var: { [scriptVariable(id)]: script } };
    await this.foundation.call('PATCH', `/v3/apps/${app}/environment_variables`, change);
  }

  private async lookUp(id: AttemptId): Promise<TaskResource | undefined> {
    const name = this.nameOf(id);
    const query = { ...named(name), order_by: 'created_at' };
    const found = await this.foundation.find<TaskResource>('tasks', query);
    this.unanswered.delete(name);
    return found.find(({ result }) => !result.failure_reason?.endsWith(`status ${SUPERSEDED}`));
  }

  private async follow(
    id: AttemptId,
    resource: TaskResource,
    secrets: string[] | undefined,
    stopped?: AbortSignal,
  ): Promise<RunningTask> {
    const task = this.followed.getOrInsertComputed(resource.guid, () => {
      const made = new FoundryTask(id, resource, secrets, () => this.forget(resource));
      this.watch.follow(made);
      return made;
    });
    if (stopped?.aborted) task.stop();
    stopped?.addEventListener('abort', () => task.stop());
    await task.started;
    return task;
  }

  private forget(resource: TaskResource): void {
    this.followed.delete(resource.guid);
    // If it fails, the task is a leftover.
    const done = this.unlist(resource).catch(() => undefined);
    this.forgetting.add(done);
    void done.then(() => this.forgetting.delete(done));
  }

  /** The API cannot delete a task. */
  private async unlist({ guid }: TaskResource): Promise<void> {
    const change = { metadata: { labels: { [OPEN_LABEL]: null } } };
    await this.foundation.call('PATCH', `/v3/tasks/${guid}`, change);
  }

  private async strays(): Promise<TaskResource[]> {
    return (await this.watch.list()).filter(
      (each) => hasEnded(each) && !this.followed.has(each.guid),
    );
  }

  private nameOf(id: AttemptId): string {
    return this.prefix + attemptKey(id);
  }

  private idOf({ name }: TaskResource): AttemptId | null {
    return parseAttemptKey(name.slice(this.prefix.length));
  }
}

async function rejection(signal: AbortSignal): Promise<never> {
  if (!signal.aborted) await once(signal, 'abort');
  throw signal.reason;
}

function notStarted(reason: string): RunningTask {
  return {
    startedAt: null,
    exited: Promise.resolve({ outcome: 'not-started', reason, at: new Date() }),
    outputGrew: EMPTY,
    readOutput: () => [],
    stop: () => undefined,
    forget: () => undefined,
  };
}
