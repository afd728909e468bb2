import type { Command } from 'commander';
import { confirm } from '../terminal/confirm.js';
import { facts, lines, table } from '../terminal/tables.js';
import { onRun, toggle } from './client-command.js';
import {
  propertiesOf,
  type PropertiesOptions,
  withPropertiesOptions,
} from './properties-options.js';
import {
  addDeploymentCommands,
  type Named,
  named,
  reportDeployment,
  type Waiting,
  withWait,
} from './stream-deployment.js';
import { addRuntimeCommands } from './stream-runtime.js';
import { validationReport } from './validation-report.js';

const byName = { subject: 'name' };

export function addStreamCommands(millrace: Command): void {
  const stream = millrace
    .command('stream')
    .description('define, deploy and watch pipelines of messages');
  addDefinitionCommands(stream);
  addDeploymentCommands(stream);
  addRuntimeCommands(
    stream,
    millrace.command('runtime').description('look at the apps of deployed streams'),
  );

  const all = stream.command('all').description('act on all streams');
  for (const [verb, call] of [
    ['undeploy', 'undeployAll'],
    ['destroy', 'destroyAll'],
  ] as const) {
    onRun<{ force?: boolean }>(
      all
        .command(verb)
        .description(`${verb} every stream`)
        .addOption(toggle('--force', 'do not ask first')),
      async ({ force }, { client, show }) => {
        if (!force) await confirm(`Really ${verb} all streams?`);
        await client.streams[call]();
        show({}, () =>
          verb === 'destroy' ? 'Destroyed all streams' : 'Un-deployed all the streams',
        );
      },
    );
  }
}

function addDefinitionCommands(stream: Command): void {
  onRun<
    Named &
      Waiting &
      PropertiesOptions & { definition: string; description?: string; deploy?: boolean }
  >(
    withWait(
      withPropertiesOptions(
        named(stream, 'create', 'define a stream')
          .requiredOption('--definition <dsl>', 'its apps, such as "http --port=9000 | log"')
          .option('--description <text>', 'what it is for')
          .addOption(toggle('--deploy', 'deploy it too').default(false)),
        'with --deploy',
      ),
    ),
    async (options, context) => {
      const { name, definition, description, deploy } = options;
      const properties = propertiesOf(options);
      if (properties && !deploy)
        stream.error('error: properties belong to a deployment; add --deploy');
      const created = await context.client.streams.create({
        name,
        definition,
        description,
        deploy,
        properties,
      });
      const text = `Created new stream '${name}'`;
      if (deploy)
        await reportDeployment(options, context, `${text}\nDeployment request has been sent`);
      else context.show(created, () => text);
    },
    byName,
  );

  onRun<{ search?: string }>(
    stream
      .command('list')
      .description('list the streams')
      .option('--search <text>', 'only those whose name holds this'),
    async ({ search }, { client, show }) => {
      const streams = await client.streams.list({ search });
      show(streams, () =>
        table(streams, {
          'Stream Name': ({ name }) => name,
          Description: ({ description }) => description,
          'Stream Definition': ({ originalDslText }) => originalDslText,
          Status: ({ statusDescription }) => statusDescription,
        }),
      );
    },
  );

  onRun<Named>(
    named(stream, 'info', "show a stream's definition, state and properties"),
    async ({ name }, { client, show }) => {
      const info = await client.streams.deployment(name);
      show(info, () =>
        facts({
          'Stream Name': name,
          'Stream Definition': info.dslText,
          Description: info.description,
          Status: `${info.status}: ${info.statusDescription}`,
          Release: info.version,
          Properties: lines(info.properties),
        }),
      );
    },
    byName,
  );

  onRun<Named>(
    named(
      stream,
      'validate',
      "check a stream's apps and their options; exits with 1 if one is wrong",
    ),
    async ({ name }, { client, show }) => {
      const validation = await client.streams.validate(name);
      if (Object.keys(validation.problems).length > 0) process.exitCode = 1;
      show(validation, () => validationReport('Stream', validation));
    },
    byName,
  );

  onRun<Named>(
    named(stream, 'destroy', 'stop and remove a stream, with its history and logs'),
    async ({ name }, { client, show }) => {
      await client.streams.destroy(name);
      show({ name }, () => `Destroyed stream '${name}'`);
    },
    byName,
  );
}
