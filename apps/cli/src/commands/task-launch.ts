import { type LaunchRequest, parseArguments, PLATFORM_NAME_PROPERTY } from '@millrace/contracts';
import type { Command } from 'commander';
import { onRun } from './client-command.js';
import {
  propertiesOf,
  type PropertiesOptions,
  withPropertiesOptions,
} from './properties-options.js';
import { watchLaunch, type WatchOptions, withWatchOptions } from './watching.js';

interface Launching
  extends
    WatchOptions,
    PropertiesOptions,
    Pick<LaunchRequest, 'name' | 'idempotencyKey' | 'correlationId' | 'taskId'> {
  arguments?: string;
  platformName?: string;
}

export function addLaunchCommand(task: Command): void {
  const launch = task
    .command('launch')
    .description('launch a task')
    .option('--name <name>', "the task's name")
    .option('--arguments <text>', 'arguments for the task, separated by spaces');
  withWatchOptions(withPropertiesOptions(launch, 'for this launch only'))
    .option('--platformName <name>', 'another platform than "default"')
    .option('--idempotency-key <key>', 'repeating a launch with the same key launches nothing new')
    .option('--correlation-id <id>', "your own reference, carried by the execution's events")
    .option('--task-id <id>', 'your own unique name for the execution')
    .addHelpText(
      'after',
      `
Examples:
  millrace task launch nightly --follow
  millrace task launch nightly --properties "app.report.format=csv,deployer.report.retries=3"
  millrace task launch nightly --wait -- "two words" '{"json":true}'`,
    );

  onRun<Launching>(
    launch,
    async ({ name, platformName, idempotencyKey, correlationId, taskId, ...options }, context) => {
      const receipt = await context.client.tasks.launch({
        name,
        args: [...parseArguments(options.arguments ?? ''), ...context.words],
        deploymentProps: {
          ...propertiesOf(options),
          ...(platformName && { [PLATFORM_NAME_PROPERTY]: platformName }),
        },
        whenFull: options.queue ? 'queue' : 'refuse',
        idempotencyKey,
        correlationId,
        taskId,
      });
      await watchLaunch(name, receipt, options, context);
    },
    { subject: 'name', takesWords: true },
  );
}
