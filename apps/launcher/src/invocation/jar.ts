import type { ProcessPlan } from '@millrace/contracts';
import { javaCommand, relaxed, relaxedValue } from '@millrace/launch';

const BATCH_PREFIX = { 2: 'BATCH_', 3: 'BOOT3_BATCH_', 4: 'BOOT4_BATCH_' };
const EXECUTION_ID = '--spring.cloud.task.executionid=';

export interface SpringLaunch {
  executionId: number;
  parentId: number | null;
  taskName: string;
  plan: ProcessPlan;
  properties: Record<string, string>;
  /** Asked for only if the task has no database of its own. */
  databaseUrl(): string;
}

export interface JarLaunch extends SpringLaunch {
  /** Java's options that name the jar. */
  program: string[];
}

/** What SCDF gives a Spring Cloud Task jar, so that it records itself in our store. */
export function jarInvocation(launch: JarLaunch): {
  command: string;
  args: string[];
  env: Record<string, string>;
} {
  const { plan } = launch;
  const bootVersion = plan.app.bootVersion ?? '2';
  const { command, options } = javaCommand(
    (key) => relaxedValue(plan.deployerProperties, key),
    bootVersion,
  );

  return {
    command,
    args: [...options, ...launch.program, ...springArguments(launch)],
    env: { SPRING_APPLICATION_JSON: JSON.stringify(springProperties(launch)) },
  };
}

export function springArguments({ plan, executionId }: SpringLaunch): string[] {
  return [
    ...plan.args.filter((argument) => !argument.startsWith(EXECUTION_ID)),
    EXECUTION_ID + executionId,
  ];
}

export function springProperties(launch: SpringLaunch): Record<string, string> {
  const { plan, properties } = launch;
  const bootVersion = plan.app.bootVersion ?? '2';
  const given = new Set(Object.keys(properties).map(relaxed));
  const defaults = {
    'server.port': '0',
    'management.metrics.tags.application': `${launch.taskName}-${launch.executionId}`,
    'management.metrics.tags.service': 'task-application',
    // Unrelated jobs that start together fail at the default, SERIALIZABLE.
    'spring.batch.jdbc.isolation-level-for-create': 'read_committed',
    // A task with a database of its own keeps its own login too.
    ...(given.has('spring.datasource.url') ? {} : dataSource(launch.databaseUrl())),
  };
  return {
    ...Object.fromEntries(Object.entries(defaults).filter(([key]) => !given.has(relaxed(key)))),
    ...properties,
    'spring.cloud.task.name': launch.taskName,
    'spring.cloud.task.initialize-enabled': 'false',
    'spring.cloud.task.tablePrefix': 'TASK_',
    'spring.batch.jdbc.table-prefix': BATCH_PREFIX[bootVersion],
    'spring.cloud.deployer.bootVersion': bootVersion,
    // Millrace publishes the task's events, and each should appear once.
    'spring.cloud.task.events.enabled': 'false',
    ...(launch.parentId === null
      ? {}
      : { 'spring.cloud.task.parent-execution-id': String(launch.parentId) }),
  };
}

function dataSource(databaseUrl: string): Record<string, string> {
  const { host, pathname, search, username, password } = new URL(databaseUrl);
  return {
    'spring.datasource.url': `jdbc:postgresql://${host}${pathname}${search}`,
    // A jar would otherwise hold ten connections, and twenty jars more than PostgreSQL allows.
    'spring.datasource.hikari.minimum-idle': '1',
    'spring.datasource.driverClassName': 'org.postgresql.Driver',
    'spring.datasource.username': decodeURIComponent(username),
    'spring.datasource.password': decodeURIComponent(password),
  };
}
