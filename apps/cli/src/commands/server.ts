import { loadSettings, type Settings, settingFlags } from '@millrace/settings';
import { Argument, type Command } from 'commander';
import { SERVICE_NAMES, type ServiceName } from '../server/service-names.js';

// The server's code is imported only when needed, so that the other commands start quickly.
// Its decorators need reflect-metadata first, and the bundler keeps no order between shared chunks.
async function serverCode<Module>(load: () => Promise<Module>): Promise<Module> {
  await import('reflect-metadata');
  return load();
}

export function addServerCommands(millrace: Command, programsDirectory: string): void {
  const up = millrace
    .command('up')
    .description('run all services, with a private database unless one is named');
  withSettings(up.option('--example', 'run an example task once the server is ready')).action(
    async () => {
      const settings = settingsOf(up, up.args);
      await (
        await serverCode(() => import('../server/up.js'))
      ).up(settings, { programsDirectory, example: up.opts().example === true });
    },
  );

  const serve = millrace
    .command('serve')
    .description('run one service, beside others on the same database and broker');
  withSettings(serve.addArgument(new Argument('<service>').choices(SERVICE_NAMES))).action(
    async (service: ServiceName) => {
      const settings = settingsOf(serve, serve.args.slice(1));
      await (
        await serverCode(() => import('../server/serve.js'))
      ).serve(service, settings, programsDirectory);
    },
  );

  millrace
    .command('down')
    .description('stop the server, its running tasks and the private database')
    .option('--data-dir <folder>', "the server's data directory (default: ~/.millrace)")
    .option('--config <file>', 'YAML file of settings, if it names the data directory')
    .action(async (flags: Record<string, unknown>) => {
      await (
        await serverCode(() => import('../server/down.js'))
      ).down(loadSettings({ flags }).dataDir);
    });
}

function withSettings(command: Command): Command {
  for (const { flags, description } of settingFlags) command.option(flags, description);
  return command
    .allowUnknownOption()
    .allowExcessArguments()
    .addHelpText(
      'after',
      "\nEach option is also a MILLRACE_* variable and a key of the settings file.\nSCDF's settings can be given as --spring.cloud.dataflow.<key>=<value>.",
    );
}

function settingsOf(command: Command, properties: string[]): Settings {
  const given = Object.entries(command.opts()).filter(
    ([name]) => command.getOptionValueSource(name) === 'cli',
  );
  return loadSettings({ flags: Object.fromEntries(given), properties });
}
