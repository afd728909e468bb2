import { access } from 'node:fs/promises';
import { inheritedVariables, javaCommand, relaxed } from '@millrace/launch';
import type { TaskSpec } from '@millrace/platforms';
import type { Resources } from '@millrace/service';
import type { Run } from '../instance.js';
import type { LinkServer } from './link-server.js';
import { springProperties } from './spring-properties.js';

export const STOP_GRACE_MS = 20_000;

/** Properties travel in the environment only, since any user of the machine can read a command line. */
export async function processSpec(
  run: Run,
  { artifacts, settings }: Resources,
  links: LinkServer,
): Promise<TaskSpec> {
  const { instance, secrets } = run;
  const { id, index, plan } = instance;
  const { path, kind } = await artifacts.fetch(plan.app.uri, run.ending);
  // Java and Node would start, and then report a missing file as an ordinary failure.
  await access(path);
  const deployer = (key: string): string | undefined =>
    Object.entries(plan.deployerProperties).find(([name]) => relaxed(name) === relaxed(key))?.[1];
  const env = inheritedVariables(process.env, [
    ...settings.inheritEnv,
    ...(deployer('local.envVarsToInherit')?.split(',') ?? []),
  ]);
  const properties = run.properties();
  let invocation: Pick<TaskSpec, 'command' | 'args'>;
  if (kind === 'jar') {
    const { command, options } = javaCommand(deployer, plan.app.bootVersion ?? '2');
    invocation = { command, args: [...options, '-jar', path] };
    env.SPRING_APPLICATION_JSON = JSON.stringify(
      springProperties(instance, properties, settings.brokerUrl, secrets.values),
    );
  } else {
    invocation =
      kind === 'script' ? { command: process.execPath, args: [path] } : { command: path, args: [] };
    Object.assign(env, links.variablesFor(id));
    env.MILLRACE_PROPERTIES = JSON.stringify(properties);
    env.MILLRACE_INSTANCE_INDEX = String(index);
  }
  return {
    ...invocation,
    env,
    executionId: id,
    attempt: (run.log.position?.attempt ?? 0) + 1,
    secrets: [...secrets.values, links.keyOf(id)],
    timeoutMs: null,
    stopGraceMs: STOP_GRACE_MS,
    outputLimit: settings.outputLimit,
  };
}
