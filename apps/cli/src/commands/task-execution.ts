import type { ExecutionQuery } from '@millrace/client';
import { EXECUTION_STATES, MillraceError } from '@millrace/contracts';
import { type Command, InvalidArgumentError } from 'commander';
import { confirm } from '../terminal/confirm.js';
import { pageNote, table } from '../terminal/tables.js';
import {
  type Context,
  needless,
  onRun,
  toggle,
  wholeNumber,
  wholeNumbers,
} from './client-command.js';
import { executionFacts, executionTable } from './execution-tables.js';
import { pointInTime } from './time-option.js';
import { copyOutput, watchLaunch, type WatchOptions, withWatchOptions } from './watching.js';

interface CleaningUp {
  id?: number;
  all?: boolean;
  taskName?: string;
  days?: number;
  removeData?: boolean;
  force?: boolean;
}

export function addExecutionCommands(execution: Command): void {
  const ofOne = (name: string, description: string): Command =>
    execution
      .command(name)
      .description(description)
      .option('--id <id>', "the execution's id", wholeNumber)
      .addOption(needless('--schemaTarget <target>'));

  onRun<ExecutionQuery & { from?: Date; to?: Date; parent?: number }>(
    execution
      .command('list')
      .description('list executions, the newest first')
      .option('--name <name>', 'only those of this task')
      .option('--state <states>', `only these, separated by commas: ${EXECUTION_STATES.join(', ')}`)
      .option(
        '--from <time>',
        'only those started since: 2027-01-31, "2027-01-31 02:30" or an age such as 12h',
        pointInTime,
      )
      .option('--to <time>', 'only those started until', pointInTime)
      .option('--parent <id>', 'only the children of this execution', wholeNumber)
      .option('--page <number>', 'from 0', wholeNumber)
      .option('--size <number>', 'rows in a page (default: 20)', wholeNumber),
    async ({ name, state, from, to, parent, page, size }, { client, show }) => {
      const found = await client.executions.list({
        name,
        state,
        fromDate: from,
        toDate: to,
        parentExecutionId: parent,
        page,
        size,
      });
      show(found.items, () => executionTable(found.items) + pageNote(found));
    },
    { subject: 'name', optional: true },
  );

  onRun<{ id: number }>(
    ofOne('status', 'show all that is known of an execution'),
    async ({ id }, { client, show }) => {
      const found = await client.executions.get(id);
      show(found, () => executionFacts(found));
    },
    { subject: 'id' },
  );

  onRun(
    execution
      .command('current')
      .description('show how many executions run and wait on each platform'),
    async (_, { client, show }) => {
      const load = await client.tasks.load();
      show(load, () =>
        table(load, {
          'Platform Name': ({ name }) => name,
          'Platform Type': ({ type }) => type,
          'Execution Count': ({ runningExecutionCount }) => runningExecutionCount,
          'Maximum Executions': ({ maximumTaskExecutions }) => maximumTaskExecutions,
          Queued: ({ queuedExecutionCount }) => queuedExecutionCount,
        }),
      );
    },
  );

  const log = ofOne('log', "print an execution's output");
  onRun<{ id?: number; externalExecutionId?: string; follow?: boolean; attempt?: number }>(
    log
      .option('--externalExecutionId <id>', 'instead of --id')
      .option('-f, --follow', 'go on until the execution ends')
      .option('--attempt <number>', 'only this attempt, from 1', wholeNumber)
      .addOption(needless('--platform <name>')),
    async ({ id, externalExecutionId, follow, attempt }, { client, json, show }) => {
      const executionId =
        id ??
        (
          await client.executions.getByExternalId(
            externalExecutionId ?? log.error('error: give --id or --externalExecutionId'),
          )
        ).executionId;
      if (json)
        show(
          { executionId, log: await client.executions.log(executionId, { follow, attempt }) },
          String,
        );
      else await copyOutput(client, executionId, { follow, attempt }, process.stdout);
    },
    { subject: 'id', optional: true },
  );

  onRun<{ id: number; query?: unknown; timeout?: number }>(
    ofOne('query', 'put a query to a running task, and print its answer')
      .option('--query <json>', 'the query (default: {})', json)
      .option('--timeout <seconds>', 'how long to wait for the answer (default: 30)', wholeNumber),
    async ({ id, query, timeout = 30 }, { client }) => {
      const answer = await client.locks.query(id, query, { timeoutMs: timeout * 1000 });
      console.log(JSON.stringify(answer, null, 2));
    },
    { subject: 'id' },
  );

  onRun<{ ids: number[]; platform?: string }>(
    execution
      .command('stop')
      .description('stop executions and their children, or cancel queued ones')
      .option('--ids <ids>', 'separated by commas', wholeNumbers)
      .addOption(needless('--platformName <name>'))
      .addOption(needless('--platform <name>'))
      .addOption(needless('--schemaTarget <target>')),
    async ({ ids, platform }, { client, show }) => {
      await client.executions.stop(ids);
      const where = platform ? ` for platform ${platform}` : '';
      show(
        { ids },
        () =>
          `Request to stop the task execution with id(s): ${ids.join()}${where} has been submitted`,
      );
    },
    { subject: 'ids' },
  );

  onRun<{ id: number } & WatchOptions>(
    withWatchOptions(
      ofOne('relaunch', 'launch again with the same version, properties and arguments'),
    ),
    async ({ id, ...options }, context) => {
      const { taskName } = await context.client.executions.get(id);
      await watchLaunch(
        taskName,
        await context.client.executions.relaunch(id, {
          whenFull: options.queue ? 'queue' : 'refuse',
        }),
        options,
        context,
      );
    },
    { subject: 'id' },
  );

  onRun<CleaningUp>(
    ofOne('cleanup', 'free the working directory of one execution, or remove many finished ones')
      .option('--remove-data', 'with --id: also remove the execution, its log and its jobs')
      .addOption(toggle('--all', 'remove all finished executions'))
      .option('--task-name <name>', 'remove the finished executions of this task')
      .option(
        '--days <number>',
        'only those that ended before midnight this many days ago',
        wholeNumber,
      )
      .addOption(needless('--includeNonCompleted [true|false]'))
      .addOption(toggle('--force', 'do not ask first')),
    cleanUp,
    { subject: 'id', optional: true },
  );
}

function json(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    throw new InvalidArgumentError(`Give JSON, such as '{"about":"progress"}'.`);
  }
}

async function cleanUp(
  { id, all, taskName, days, removeData, force }: CleaningUp,
  { client, show }: Context,
): Promise<void> {
  if ([id !== undefined, all, taskName].filter(Boolean).length !== 1) {
    throw new MillraceError('INVALID_OPTIONS', {
      kind: 'invalid',
      message: 'Give exactly one of --id, --all and --task-name.',
    });
  }
  if (id !== undefined) {
    await client.executions.cleanUp([id], { removeData });
    return show(
      { id },
      () => `Request to clean up resources for task execution ${id} has been submitted`,
    );
  }
  const selection = { name: taskName, days };
  const before = await client.executions.countFinished(selection);
  if (before > 0 && !force)
    await confirm(`About to delete ${before} task executions and related records. Are you sure?`);
  await client.executions.cleanUp(selection, { removeData: true });
  const removed = Math.max(before - (await client.executions.countFinished(selection)), 0);
  show({ removed }, () => `Removed ${removed} task executions`);
}
