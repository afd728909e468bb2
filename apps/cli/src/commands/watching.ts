import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import type { LogOptions, MillraceClient, WaitOptions } from '@millrace/client';
import { type ExecutionResource, isFinal, type LaunchReceipt } from '@millrace/contracts';
import type { Command } from 'commander';
import { LiveView } from '../terminal/live-view.js';
import { printable } from '../terminal/tables.js';
import type { Context } from './client-command.js';

export interface WatchOptions {
  queue?: boolean;
  wait?: boolean;
  follow?: boolean;
}

const REDRAW_MS = 200;

const throughOutages: WaitOptions = {
  onOutage: ({ message }) =>
    console.error(`${message} Still waiting: the task does not depend on the server.`),
};

export function withWatchOptions(command: Command): Command {
  return command
    .option('--queue', 'wait for a free slot instead of being refused when the platform is full')
    .option('--wait', "wait for the end, and exit with the task's exit code")
    .option('-f, --follow', 'the same, printing its output, or drawing its steps, meanwhile');
}

/** Reports a launch and, if asked to, sees it through. */
export async function watchLaunch(
  name: string,
  receipt: LaunchReceipt,
  { wait, follow }: WatchOptions,
  context: Context,
): Promise<void> {
  const { client, json, show } = context;
  const { executionId, schemaTarget, duplicate, warnings } = receipt;
  for (const warning of warnings) console.error(printable(`Warning: ${warning}`));
  const launched = `${duplicate ? 'Already launched' : 'Launched'} task '${name}' with execution id ${executionId}, schemaTarget ${schemaTarget}`;
  if (!wait && !follow) return show(receipt, () => launched);

  if (!json) console.log(launched);
  if (follow && (await client.executions.get(executionId)).composed)
    await followGraph(executionId, context);
  else if (follow) await copyOutput(client, executionId, { follow }, liveOutput(context));
  const execution = await client.executions.wait(executionId, throughOutages);
  show(execution, () => outcomeOf(execution));
  process.exitCode = execution.state === 'completed' ? 0 : (execution.exitCode ?? 1) % 256 || 1;
}

/** With --json, standard output holds the one JSON document and nothing else. */
export function liveOutput({ json }: Context): NodeJS.WriteStream {
  return json ? process.stderr : process.stdout;
}

/** Draws a composed task's execution until it ends. */
export async function followGraph(id: number, context: Context): Promise<void> {
  const { drawGraph } = await import('./graph-drawing.js');
  const view = new LiveView(liveOutput(context));
  for (;;) {
    const progress = await context.client.executions.steps(id, throughOutages);
    const isOver = isFinal(progress.state);
    view.show(drawGraph(progress), isOver);
    if (isOver) return;
    // A large graph costs the server more to report, so it is asked for less often.
    await sleep(REDRAW_MS + progress.steps.length);
  }
}

export async function copyOutput(
  client: MillraceClient,
  id: number,
  options: LogOptions,
  to: NodeJS.WriteStream,
): Promise<void> {
  for await (const bytes of client.executions.output(id, { ...options, ...throughOutages })) {
    if (!to.write(bytes)) await once(to, 'drain');
  }
}

export function outcomeOf({
  executionId,
  state,
  exitCode,
  reason,
  exitMessage,
}: ExecutionResource): string {
  const ending = `Execution ${executionId} ${state === 'lost' ? 'is lost' : `${state} with exit code ${exitCode}`}.`;
  return printable(
    [ending, reason, exitMessage && `Exit message: ${exitMessage}`].filter(Boolean).join(' '),
  );
}
