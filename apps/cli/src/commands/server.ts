import { SERVICE_NAMES, type ServiceName } from '@millrace/contracts';
import { loadSettings, type Settings, settingFlags } from '@millrace/settings';
import { Argument, type Command } from 'commander';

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

  inDataDirectory(
    millrace
      .command('down')
      .description('stop the server, its running tasks and the private database'),
  ).action(async (flags: Record<string, unknown>) => {
    await (
      await serverCode(() => import('../server/down.js'))
    ).down(loadSettings({ flags }).dataDir);
  });

  const doctor = millrace
    .command('doctor')
    .description('check the database, broker, platforms and clock, and say what to do');
  withSettings(doctor).action(async () => {
    const settings = settingsOf(doctor, doctor.args);
    await (
      await serverCode(() => import('../server/doctor.js'))
    ).doctor(settings, programsDirectory);
  });

  inDataDirectory(
    millrace
      .command('backup')
      .description('write the private database to a file; the server can go on running'),
  )
    .argument('<file>', 'a new file, such as millrace.sql.gz')
    .action(async (file: string, flags: Record<string, unknown>) => {
      await (await import('../server/backup.js')).backup(loadSettings({ flags }), file);
    });

  inDataDirectory(
    millrace
      .command('restore')
      .description('make the private database from a backup, on the newest PostgreSQL here'),
  )
    .argument('<file>', 'a file that "millrace backup" wrote')
    .option('--force', 'set aside the database that is there')
    .option('--install-postgres', 'install PostgreSQL without asking, if the machine has none')
    .action(async (file: string, flags: Record<string, unknown>) => {
      await (
        await import('../server/backup.js')
      ).restore(loadSettings({ flags }), file, flags.force === true);
    });
}

function inDataDirectory(command: Command): Command {
  return command
    .option('--data-dir <folder>', "the server's data directory (default: ~/.millrace)")
    .option('--config <file>', 'YAML file of settings, if it names the data directory');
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
