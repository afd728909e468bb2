import { access } from 'node:fs/promises';
import type { Artifact } from '@millrace/artifacts';
import { mapValues, MillraceError, type ProcessPlan, variableName } from '@millrace/contracts';
import {
  containerUsesDatabase,
  databaseUrlFrom,
  deploymentOf,
  fillPlaceholders,
  inheritedVariables,
  isPrivateProperty,
  relaxedValue,
} from '@millrace/launch';
import { taskTrace } from '@millrace/observability';
import { type AttemptSpec, type ContainerSpec, isImage, type TaskSpec } from '@millrace/platforms';
import { Resources, Secrets, taskToken } from '@millrace/service';
import type { PlatformSettings } from '@millrace/settings';
import type { Execution } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { usesBatchLibrary } from './batch-apps.js';
import { dataVariables } from './data-variables.js';
import { jarInvocation, springArguments, springProperties } from './jar.js';
import { jarOptions, withModulePath } from './search-paths.js';
import { platformUsers } from './users.js';

export type ProcessExecution = Execution & { plan: ProcessPlan; platform: string };

type Invocation = Pick<TaskSpec, 'command' | 'args' | 'env'>;

/** Turns a stored plan into a command line and an environment. This is where secrets get their values. */
@Injectable()
export class TaskSpecs {
  private readonly ownEnv = { ...process.env };
  private readonly inherited: Record<string, string>;
  private readonly users: ReturnType<typeof platformUsers>;

  constructor(private readonly resources: Resources) {
    this.inherited = inheritedVariables(this.ownEnv, resources.settings.inheritEnv);
    this.users = platformUsers(resources.settings.platforms);
  }

  async of(execution: ProcessExecution, signal: AbortSignal): Promise<TaskSpec> {
    const { plan } = execution;
    const { secrets, properties } = this.resolve(plan);
    const artifact = await this.resources.artifacts.fetch(plan.app.uri, signal);
    const { command, args, env } = await this.invocation(execution, artifact, properties, secrets);
    const user = this.users.get(execution.platform);
    const download = /^(file|builtin):/i.test(plan.app.uri) ? undefined : artifact.path;
    const alsoInherited = relaxedValue(plan.deployerProperties, 'local.envVarsToInherit');
    const { secretEnv, ...common } = await this.common(execution, properties, secrets);
    return {
      ...common,
      command,
      args,
      env: {
        ...this.inherited,
        ...(alsoInherited && inheritedVariables(this.ownEnv, alsoInherited.split(','))),
        ...(user && { USER: user.name, LOGNAME: user.name }),
        ...env,
        ...common.env,
        ...secretEnv,
      },
      user: user && { uid: user.uid, gid: user.gid, download },
    };
  }

  /** A container inherits nothing from the launcher. */
  async ofContainer(
    execution: ProcessExecution,
    account: PlatformSettings,
    signal: AbortSignal,
  ): Promise<ContainerSpec> {
    const { artifacts } = this.resources;
    const { id: executionId, name: taskName, parentId, plan } = execution;
    const { uri } = plan.app;
    const { secrets, properties } = this.resolve(plan);
    const artifact = isImage(uri) ? undefined : await artifacts.fetch(uri, signal);
    const isSpring = Boolean(plan.app.bootVersion) || artifact?.kind === 'jar';
    const databaseUrl = (): string => databaseUrlFrom(account, this.taskDatabase(secrets));
    const launch = { executionId, parentId, taskName, plan, properties, databaseUrl };
    const all = Object.entries(isSpring ? springProperties(launch) : properties);
    const databases = !isSpring &&
      containerUsesDatabase(plan) && {
        MILLRACE_BATCH_DATABASE_URL: databaseUrl(),
      };
    const common = await this.common(execution, properties, secrets);
    return {
      ...common,
      taskName,
      // Only a worker's name has a colon.
      managerId: parentId !== null && taskName.includes(':') ? parentId : undefined,
      uri,
      artifact,
      isSpring,
      properties: Object.fromEntries(all.filter(([key]) => !isPrivate(key, plan))),
      secretProperties: Object.fromEntries(all.filter(([key]) => isPrivate(key, plan))),
      args: isSpring ? springArguments(launch) : plan.args,
      env: { ...common.env, ...(account.gatewayUrl && { MILLRACE_URL: account.gatewayUrl }) },
      secretEnv: { ...common.secretEnv, ...databases },
      deployerProperties: mapValues(plan.deployerProperties, ({ value }) => value),
      deployment: deploymentOf(plan),
    };
  }

  /** What to mask in the output of a task that an earlier process started. */
  secretsOf({ id: executionId, attempt, plan }: ProcessExecution): string[] {
    const { signingKey, taskDatabaseUrl } = this.resources.installation;
    const { secrets } = this.resolve(plan);
    if (taskDatabaseUrl) this.taskDatabase(secrets);
    return [...secrets.values, taskToken(signingKey, { executionId, attempt })];
  }

  private resolve(plan: ProcessPlan): { secrets: Secrets; properties: Record<string, string> } {
    const secrets = new Secrets(this.resources.settings.secretsDir, this.ownEnv);
    const properties = mapValues(plan.appProperties, ({ value }) =>
      fillPlaceholders(value, plan.placeholders, (name) => secrets.read(name)),
    );
    return { secrets, properties };
  }

  /** What every task gets. It comes last, when all the secrets to mask are known. */
  private async common(
    execution: ProcessExecution,
    properties: Record<string, string>,
    secrets: Secrets,
  ): Promise<AttemptSpec & Pick<ContainerSpec, 'env' | 'secretEnv'>> {
    const { settings, installation, gatewayUrl } = this.resources;
    const { id: executionId, attempt, plan } = execution;
    const token = taskToken(installation.signingKey, { executionId, attempt });
    return {
      executionId,
      attempt,
      env: {
        ...plan.env,
        ...dataVariables(execution),
        ...(settings.otlpEndpoint && (await taskTrace(this.resources, execution))),
        MILLRACE_EXECUTION_ID: String(executionId),
        MILLRACE_ATTEMPT: String(attempt),
        MILLRACE_URL: gatewayUrl,
      },
      secretEnv: { MILLRACE_TASK_TOKEN: token, MILLRACE_PROPERTIES: JSON.stringify(properties) },
      secrets: [...secrets.values, token],
      timeoutMs: plan.policy.timeoutMs,
      stopGraceMs: plan.policy.stopGraceMs,
      outputLimit: settings.outputLimit,
    };
  }

  private async invocation(
    { id, name, parentId, plan }: ProcessExecution,
    { path, kind }: Artifact,
    properties: Record<string, string>,
    secrets: Secrets,
  ): Promise<Invocation> {
    // Java and Node would start, and then report a missing file as an ordinary failure.
    if (kind !== 'executable') await access(path).catch(() => Promise.reject(missingFile(path)));
    if (kind === 'jar') {
      return jarInvocation({
        executionId: id,
        parentId,
        taskName: name,
        plan,
        program: await jarOptions(path, relaxedValue(plan.deployerProperties, 'classpath-prefix')),
        properties,
        databaseUrl: () => this.taskDatabase(secrets),
      });
    }

    const options: string[] = [];
    const env: Record<string, string> = {};
    for (const [key, value] of Object.entries(properties)) {
      if (isPrivate(key, plan)) env[variableName(key)] = value;
      else options.push(`--${key}=${value}`);
    }
    env.MILLRACE_PROPERTY_ARGUMENTS = String(options.length);

    const declared = relaxedValue(plan.deployerProperties, 'batch');
    if (declared ? declared === 'true' : kind === 'script' && (await usesBatchLibrary(path))) {
      env.MILLRACE_BATCH_DATABASE_URL = this.taskDatabase(secrets);
      if (this.resources.scratchDatabaseUrl)
        env.MILLRACE_SCRATCH_DATABASE_URL = this.resources.scratchDatabaseUrl;
    }
    const args = [...options, ...plan.args];
    const modulePath = relaxedValue(plan.deployerProperties, 'module-path');
    const extra = withModulePath(modulePath, this.resources.programsDirectory);
    Object.assign(env, extra.env);
    return kind === 'script'
      ? { command: process.execPath, args: [...extra.nodeOptions, path, ...args], env }
      : { command: path, args, env };
  }

  private taskDatabase(secrets: Secrets): string {
    const url = this.resources.installation.taskDatabaseUrl;
    if (!url) {
      throw new MillraceError('NO_TASK_DATABASE_ROLE', {
        kind: 'conflict',
        message:
          "Jars and batch apps need a database role of their own, and Millrace's login may not create one.",
        remedy: 'Grant it CREATEROLE, or create a role and name it with --task-database-url.',
      });
    }
    secrets.values.add(decodeURIComponent(new URL(url).password));
    return url;
  }
}

function isPrivate(key: string, plan: ProcessPlan): boolean {
  return isPrivateProperty(key, plan.appProperties[key]?.value);
}

function missingFile(path: string): MillraceError {
  return new MillraceError('NO_SUCH_PROGRAM', {
    kind: 'not-found',
    message: `Cannot start ${path}: the file does not exist, or cannot be reached.`,
    remedy: 'Put it there, or register the app again with --force and the right --uri.',
  });
}
