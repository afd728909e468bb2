import { pathToFileURL } from 'node:url';
import {
  APP_TYPES,
  type AppId,
  type AppRegistration,
  type AppResource,
  type AppType,
  BOOT_VERSIONS,
} from '@millrace/contracts';
import { type Command, InvalidArgumentError, Option } from 'commander';
import { printable, table } from '../terminal/tables.js';
import { needless, onRun, toggle } from './client-command.js';

export function addAppCommands(app: Command): void {
  onRun<AppRegistration>(
    namingAnApp(
      app.command('register').description('register a program: an executable, a .js file or a jar'),
    )
      .requiredOption('--uri <uri>', 'a path, or a file:, http(s): or maven: URI', asUri)
      .option('--version <version>', 'its version, if the URI does not end in it')
      .addOption(
        new Option('-b, --bootVersion <version>', "a jar's Spring Boot version").choices(
          BOOT_VERSIONS,
        ),
      )
      .option('-m, --metadata-uri <uri>', 'a jar or JSON file that describes its properties', asUri)
      .addOption(needless('--metadataUri <uri>').argParser(asUri))
      .addOption(toggle('--force', 'replace this version if it is registered')),
    async ({ type, name, version, uri, metadataUri, bootVersion, force }, { client, show }) => {
      await client.apps.register({ type, name, version, uri, metadataUri, bootVersion, force });
      show({ type, name }, () => `Successfully registered application '${type}:${name}'`);
    },
    { subject: 'name' },
  );

  onRun<{ uri: string; local: boolean; force?: boolean }>(
    app
      .command('import')
      .description(
        'register the apps of a file with lines such as task.report=maven://com.acme:report:1.2.0',
      )
      .option('--uri <uri>', 'a path, or a file: or http(s): URI', asUri)
      .addOption(toggle('--local', 'read it here rather than on the server').default(true))
      .addOption(toggle('--force', 'replace versions that are registered')),
    async ({ uri, local, force }, { client, show }) => {
      const source = local
        ? { apps: `${await (await import('@millrace/artifacts')).readImportSource(uri)}\n` }
        : { uri };
      const apps = await client.apps.import({ ...source, force });
      show(apps, () => `Successfully registered ${apps.length} applications from ${uri}`);
    },
    { subject: 'uri' },
  );

  onRun<{ id?: AppId }>(
    app
      .command('list')
      .description('list the apps and their versions')
      .option('--id <type:name>', 'only this app', typeAndName),
    async ({ id }, { client, show }) => {
      const apps = (await client.apps.list({ type: id?.type, search: id?.name })).filter(
        ({ name }) => !id || name === id.name,
      );
      show(apps, () => appTable(apps));
    },
    { subject: 'id', optional: true },
  );

  onRun<AppId & { exhaustive?: boolean }>(
    namingAnApp(app.command('info').description('show an app and the properties that it takes'))
      .option('--version <version>', 'another version than the default')
      .addOption(
        toggle('--exhaustive', 'also the properties that its metadata does not put forward'),
      ),
    async ({ type, name, version, exhaustive }, { client, show }) => {
      const info = await client.apps.info({ type, name, version }, { exhaustive });
      const options = table(info.options, {
        'Option Name': ({ id }) => id,
        'Short Name': (option) => option.name,
        Description: ({ description }) => description,
        Default: ({ defaultValue }) => String(defaultValue ?? '<none>'),
        Type: (option) => option.type,
      });
      show(info, () =>
        [
          printable(
            `Information about ${type} application '${name}':\nVersion: ${info.version}${info.defaultVersion ? ' (default)' : ''}\nResource URI: ${info.uri}`,
          ),
          info.options.length > 0 ? options : 'It documents no properties.',
        ].join('\n'),
      );
    },
    { subject: 'name' },
  );

  onRun<{ id: AppId; version: string }>(
    app
      .command('default')
      .description('choose the version that launches use')
      .option('--id <type:name>', 'the app, such as task:report', typeAndName)
      .requiredOption('--version <version>', 'one of its registered versions'),
    async ({ id, version }, { client, show }) => {
      await client.apps.makeDefault({ ...id, version });
      show({ ...id, version }, () => `New default Application ${id.type}:${id.name}:${version}`);
    },
    { subject: 'id' },
  );

  onRun<AppId>(
    namingAnApp(app.command('unregister').description('remove one version of an app')).option(
      '--version <version>',
      'another version than the default',
    ),
    async ({ type, name, version }, { client, show }) => {
      await client.apps.unregister({ type, name, version });
      show(
        { type, name, version },
        () => `Successfully unregistered application '${name}' with type '${type}'.`,
      );
    },
    { subject: 'name' },
  );

  onRun(
    app
      .command('all')
      .description('act on all apps')
      .command('unregister')
      .description('remove every app that is not built in'),
    async (_, { client, show }) => {
      await client.apps.unregisterAll();
      const remaining = await client.apps.list();
      show(
        remaining,
        () =>
          `Successfully unregistered applications. These are built in: ${remaining.map(({ name }) => name).join(', ')}.`,
      );
    },
  );
}

function namingAnApp(command: Command): Command {
  return command
    .option('--name <name>', "the app's name")
    .addOption(new Option('--type <type>', "the app's type").choices(APP_TYPES).default('task'));
}

function appTable(apps: AppResource[]): string {
  return table(apps, {
    Type: ({ type }) => type,
    Name: ({ name }) => name,
    Version: ({ version, defaultVersion }) => (defaultVersion ? `> ${version} <` : version),
    URI: ({ uri }) => uri,
  });
}

function asUri(text: string): string {
  return /^[a-z][\w+.-]+:/i.test(text) ? text : pathToFileURL(text).href;
}

function typeAndName(text: string): AppId {
  const [type = '', name] = text.split(':');
  if (name && APP_TYPES.includes(type as AppType)) return { type: type as AppType, name };
  throw new InvalidArgumentError('Write it as <type>:<name>, such as task:report.');
}
