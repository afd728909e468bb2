import type { RestartOptions } from '@millrace/client';
import type { LaunchReceipt } from '@millrace/contracts';
import type { Command } from 'commander';
import { type Context, needless, onRun, wholeNumber } from './client-command.js';
import { followGraph, watchLaunch, type WatchOptions, withWatchOptions } from './watching.js';

export function addRestartCommand(execution: Command): void {
  addRestart(execution, 'execution', ({ client }, id, options) =>
    client.executions.restart(id, options),
  );

  onRun<{ id: number; follow?: boolean }>(
    withId(execution.command('steps'), 'execution')
      .description("draw the steps of a composed task's execution")
      .option('-f, --follow', 'keep drawing until it ends'),
    async ({ id, follow }, context) => {
      if (follow) await followGraph(id, context);
      if (follow && !context.json) return;
      const progress = await context.client.executions.steps(id);
      const { drawGraph } = await import('./graph-drawing.js');
      context.show(progress, () =>
        drawGraph(progress)
          .map(({ text }) => text)
          .join('\n'),
      );
    },
    { subject: 'id' },
  );
}

export function withId(command: Command, what: string): Command {
  return command
    .option('--id <id>', `the id of the ${what}`, wholeNumber)
    .addOption(needless('--schemaTarget <target>'));
}

/** Task executions and job executions are restarted alike, and differ only in their ids. */
export function addRestart(
  parent: Command,
  what: string,
  restart: (context: Context, id: number, options: RestartOptions) => Promise<LaunchReceipt>,
): void {
  const command = withId(parent.command('restart'), what)
    .description('go on with a composed task or batch job, running only what did not complete')
    .option('--from <label>', 'in a composed task: also run this step again, and all after it');
  onRun<WatchOptions & { id: number; from?: string }>(
    withWatchOptions(command),
    async ({ id, from, ...options }, context) => {
      const receipt = await restart(context, id, {
        from,
        whenFull: options.queue ? 'queue' : 'refuse',
      });
      const { taskName } = await context.client.executions.get(receipt.executionId);
      await watchLaunch(taskName, receipt, options, context);
    },
    { subject: 'id' },
  );
}
