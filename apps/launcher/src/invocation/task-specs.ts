import { access } from 'node:fs/promises';
import type { Artifact } from '@millrace/artifacts';
import { mapValues, MillraceError, type ProcessPlan } from '@millrace/contracts';
import { fillPlaceholders, inheritedVariables, relaxedValue, secretNames } from '@millrace/launch';
import { taskTrace } from '@millrace/observability';
import type { TaskSpec } from '@millrace/platforms';
import { Resources, Secrets, taskToken, variableName } from '@millrace/service';
import type { Execution } from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { usesBatchLibrary } from './batch-apps.js';
import { dataVariables } from './data-variables.js';
import { jarInvocation } from './jar.js';
import { jarOptions, withModulePath } from './search-paths.js';
import { platformUsers } from './users.js';

const PRIVATE_KEY = /(password|secret|token|credentials)$/i;

export type ProcessExecution = Execution & { plan: ProcessPlan };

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
    const { settings, installation, gatewayUrl } = this.resources;
    const { id: executionId, attempt, plan } = execution;
    const secrets = new Secrets(settings.secretsDir, this.ownEnv);
    const properties = mapValues(plan.appProperties, ({ value }) =>
      fillPlaceholders(value, plan.placeholders, (name) => secrets.read(name)),
    );
    const artifact = await this.resources.artifacts.fetch(plan.app.uri, signal);
    const { command, args, env } = await this.invocation(execution, artifact, properties, secrets);
    const user = this.users.get(execution.platform);
    const download = /^(file|builtin):/i.test(plan.app.uri) ? undefined : artifact.path;
    const token = taskToken(installation.signingKey, { executionId, attempt });
    const alsoInherited = relaxedValue(plan.deployerProperties, 'local.envVarsToInherit');
    return {
      executionId,
      attempt,
      command,
      args,
      env: {
        ...this.inherited,
        ...(alsoInherited && inheritedVariables(this.ownEnv, alsoInherited.split(','))),
        ...(user && { USER: user.name, LOGNAME: user.name }),
        ...env,
        ...plan.env,
        ...dataVariables(execution),
        ...(settings.otlpEndpoint && (await taskTrace(this.resources, execution))),
        MILLRACE_EXECUTION_ID: String(executionId),
        MILLRACE_ATTEMPT: String(attempt),
        MILLRACE_URL: gatewayUrl,
        MILLRACE_TASK_TOKEN: token,
        MILLRACE_PROPERTIES: JSON.stringify(properties),
      },
      secrets: [...secrets.values, token],
      user: user && { uid: user.uid, gid: user.gid, download },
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
        databaseUrl: this.taskDatabase(secrets),
      });
    }

    const options: string[] = [];
    const env: Record<string, string> = {};
    for (const [key, value] of Object.entries(properties)) {
      // Any user of the machine can read a command line.
      const isPrivate =
        PRIVATE_KEY.test(key) || secretNames(plan.appProperties[key]?.value ?? '').length > 0;
      if (isPrivate) env[variableName(key)] = value;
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

function missingFile(path: string): MillraceError {
  return new MillraceError('NO_SUCH_PROGRAM', {
    kind: 'not-found',
    message: `Cannot start ${path}: the file does not exist, or cannot be reached.`,
    remedy: 'Put it there, or register the app again with --force and the right --uri.',
  });
}
