import type { DefinitionChange } from '@millrace/contracts';
import type { Command } from 'commander';
import { confirm } from '../terminal/confirm.js';
import { lines, localTime, table } from '../terminal/tables.js';
import { onRun, toggle } from './client-command.js';
import {
  propertiesOf,
  type PropertiesOptions,
  withPropertiesOptions,
} from './properties-options.js';
import { validationReport } from './validation-report.js';

type Defining = Omit<DefinitionChange, 'properties'> & PropertiesOptions;

const DEFINITION_HELP =
  'an app and its properties, such as "report --format=csv", or a composed task';
const byName = { subject: 'name' };

export function addTaskCommands(task: Command): void {
  const named = (name: string, description: string): Command =>
    task.command(name).description(description).option('--name <name>', "the task's name");

  onRun<Defining & { definition: string }>(
    withPropertiesOptions(
      named('create', 'define a task')
        .requiredOption('--definition <dsl>', DEFINITION_HELP)
        .option('--description <text>', 'what it is for'),
      'saved for every launch',
    ),
    async ({ name, definition, description, ...options }, { client, show }) => {
      show(
        await client.tasks.create({
          name,
          definition,
          description,
          properties: propertiesOf(options),
        }),
        () => `Created new task '${name}'`,
      );
    },
    byName,
  );

  onRun<Defining>(
    withPropertiesOptions(
      named('update', 'change a task, keeping its history; launches under way are not affected')
        .option('--definition <dsl>', DEFINITION_HELP)
        .option('--description <text>', 'what it is for'),
      'replace the saved ones',
    ),
    async ({ name, definition, description, ...options }, { client, show }) => {
      const updated = await client.tasks.update({
        name,
        definition,
        description,
        properties: propertiesOf(options),
      });
      show(updated, () => `Updated task '${name}' to revision ${updated.revision}`);
    },
    byName,
  );

  onRun<{ name: string }>(
    named('history', "list a task's revisions"),
    async ({ name }, { client, show }) => {
      const revisions = await client.tasks.history(name);
      show(revisions, () =>
        table(revisions, {
          Revision: ({ revision }) => revision,
          Created: ({ createdOn }) => localTime(createdOn),
          By: ({ createdBy }) => createdBy,
          'Task Definition': ({ dslText }) => dslText,
          'Saved Properties': ({ properties }) => lines(properties),
        }),
      );
    },
    byName,
  );

  onRun<{ search?: string }>(
    task
      .command('list')
      .description('list the tasks')
      .option('--search <text>', 'only those whose name holds this'),
    async ({ search }, { client, show }) => {
      const tasks = await client.tasks.list({ taskName: search });
      show(tasks, () =>
        table(tasks, {
          'Task Name': ({ name }) => name,
          'Task Definition': ({ dslText }) => dslText,
          Description: ({ description }) => description,
          'Task Status': ({ status, lastTaskExecution: last }) =>
            last ? `${status} (${last.state})` : status,
        }),
      );
    },
  );

  onRun<{ name: string }>(
    named('validate', "check that a task's apps can be found; exits with 1 if not"),
    async ({ name }, { client, show }) => {
      const validation = await client.tasks.validate(name);
      if (Object.keys(validation.problems).length > 0) process.exitCode = 1;
      show(validation, () => validationReport('Task', validation));
    },
    byName,
  );

  onRun<{ name: string; cleanup?: boolean }>(
    named('destroy', 'remove a task; its running executions go on').addOption(
      toggle('--cleanup', 'also remove its finished executions'),
    ),
    async ({ name, cleanup }, { client, show }) => {
      await client.tasks.destroy(name, { cleanup });
      show({ name }, () => `Destroyed task '${name}'`);
    },
    byName,
  );

  onRun<{ force?: boolean }>(
    task
      .command('all')
      .description('act on all tasks')
      .command('destroy')
      .description('remove every task')
      .addOption(toggle('--force', 'do not ask first')),
    async ({ force }, { client, show }) => {
      if (!force) await confirm('Really destroy all tasks?');
      await client.tasks.destroyAll();
      show({}, () => 'All tasks destroyed');
    },
  );

  onRun(
    task.command('platform-list').description('list the platforms that tasks can run on'),
    async (_, { client, show }) => {
      const platforms = await client.tasks.platforms();
      show(platforms, () =>
        table(platforms, {
          'Platform Name': ({ name }) => name,
          'Platform Type': ({ type }) => type,
          Description: ({ description }) => description,
        }),
      );
    },
  );
}
