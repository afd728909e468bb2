import type { Command } from 'commander';
import { localTime, printable, table } from '../terminal/tables.js';
import { type Context, needless, onRun, toggle, wholeNumber } from './client-command.js';
import {
  propertiesOf,
  type PropertiesOptions,
  withPropertiesOptions,
} from './properties-options.js';

export interface Named {
  name: string;
}

export interface Waiting {
  wait?: boolean;
}

type Changing = Named & Waiting & PropertiesOptions;

const byName = { subject: 'name' };

export function named(stream: Command, name: string, description: string): Command {
  return stream.command(name).description(description).option('--name <name>', "the stream's name");
}

export function withWait(command: Command): Command {
  return command.addOption(
    toggle('--wait', 'wait until every app runs; exits with 1 if one fails'),
  );
}

/** Prints SCDF's confirmation and, with `--wait`, how the deployment went. */
export async function reportDeployment(
  { name, wait }: Named & Waiting,
  { client, show }: Context,
  confirmation: string,
): Promise<void> {
  const deployment = await (wait
    ? client.streams.wait(name, 600)
    : client.streams.deployment(name));
  if (wait && deployment.status !== 'deployed') process.exitCode = 1;
  show(deployment, () =>
    wait ? `${confirmation}\n${printable(deployment.statusDescription)}` : confirmation,
  );
}

export function addDeploymentCommands(stream: Command): void {
  const changing = (name: string, description: string, purpose: string): Command =>
    withWait(withPropertiesOptions(named(stream, name, description), purpose))
      .addOption(needless('--packageVersion <version>'))
      .addOption(needless('--repoName <name>'));

  onRun<Changing & { platformName?: string }>(
    changing('deploy', "start a stream's apps", 'for this deployment').option(
      '--platformName <name>',
      'where its apps run; see "stream platform-list"',
    ),
    async (options, context) => {
      const { name, platformName } = options;
      await context.client.streams.deploy(name, {
        ...propertiesOf(options),
        ...(platformName && { 'spring.cloud.dataflow.skipper.platformName': platformName }),
      });
      await reportDeployment(
        options,
        context,
        `Deployment request has been sent for stream '${name}'`,
      );
    },
    byName,
  );

  onRun<Changing & { definition?: string; force?: boolean; appNames?: string }>(
    changing(
      'update',
      'make a new release; only the apps that change restart',
      'laid over the present ones',
    )
      .option(
        '--definition <dsl>',
        'a new definition; any properties given then replace the present ones',
      )
      .addOption(toggle('--force', 'restart apps that do not change'))
      .option('--appNames <labels>', 'with --force: only these, separated by commas'),
    async (options, context) => {
      const { name, definition, force, appNames } = options;
      const { streams } = context.client;
      const properties = propertiesOf(options);
      if (definition !== undefined && (force || appNames))
        stream.error('error: --definition and --force exclude each other');
      if (definition !== undefined) await streams.redefine({ name, definition, properties });
      else await streams.update(name, { properties, force, appNames: appNames?.split(',') });
      await reportDeployment(
        options,
        context,
        `Update request has been sent for the stream '${name}'`,
      );
    },
    byName,
  );

  const scale = stream
    .command('scale')
    .description("change an app's number of instances")
    .command('app');
  onRun<Changing & { applicationName: string; count: number }>(
    withWait(
      withPropertiesOptions(
        named(scale, 'instances', "change an app's number of instances"),
        'laid over the present ones',
      ),
    )
      .requiredOption('--applicationName <label>', "the app's label")
      .requiredOption('--count <number>', 'how many should run', wholeNumber),
    async (options, context) => {
      const { name, applicationName, count } = options;
      await context.client.streams.scale(name, applicationName, count, propertiesOf(options));
      await reportDeployment(
        options,
        context,
        `Scale request has been sent for the stream '${name}'`,
      );
    },
    byName,
  );

  onRun<Named & Waiting & { releaseVersion?: number }>(
    withWait(named(stream, 'rollback', 'deploy an earlier release again')).option(
      '--releaseVersion <number>',
      'which; by default the one before this',
      wholeNumber,
    ),
    async (options, context) => {
      await context.client.streams.rollBack(options.name, options.releaseVersion);
      await reportDeployment(
        options,
        context,
        `Rollback request has been sent for the stream '${options.name}'`,
      );
    },
    byName,
  );

  onRun<Named>(
    named(stream, 'undeploy', "stop a stream's apps; its messages wait"),
    async ({ name }, { client, show }) => {
      await client.streams.undeploy(name);
      const now = await client.streams.get(name);
      const pending =
        now.status === 'undeployed' ? '' : '\nIts apps have not been seen to stop yet.';
      show(now, () => `Un-deployed stream '${name}'${pending}`);
    },
    byName,
  );

  onRun<Named>(
    named(stream, 'history', "list a stream's releases"),
    async ({ name }, { client, show }) => {
      const releases = await client.streams.history(name);
      show(releases, () =>
        table(releases, {
          Version: ({ version }) => version,
          'Last updated': ({ info }) => localTime(info.lastDeployed),
          Status: ({ info }) => info.status.statusCode,
          'Package Name': ({ pkg }) => pkg.metadata.name,
          'Package Version': ({ pkg }) => pkg.metadata.version,
          Description: ({ info }) => info.description,
        }),
      );
    },
    byName,
  );

  onRun<Named & { releaseVersion?: number }>(
    named(stream, 'manifest', "print each app's version and effective properties").option(
      '--releaseVersion <number>',
      'of which release; by default the latest',
      wholeNumber,
    ),
    async ({ name, releaseVersion }, { client, show }) => {
      const manifest = await client.streams.manifest(name, releaseVersion);
      show(manifest, () => manifest.trimEnd());
    },
    byName,
  );

  onRun(
    stream.command('platform-list').description('list the platforms that streams can run on'),
    async (_, { client, show }) => {
      const platforms = await client.streams.platforms();
      show(platforms, () =>
        table(platforms, {
          Name: ({ name }) => name,
          Type: ({ type }) => type,
          Description: ({ description }) => description,
        }),
      );
    },
  );
}
