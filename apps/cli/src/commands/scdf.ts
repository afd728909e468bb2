import { loadSettings } from '@millrace/settings';
import type { Command } from 'commander';
import type { ShellOptions } from '../shell/shell.js';

export function addScdfCommands(millrace: Command, programsDirectory: string): void {
  const migrate = millrace
    .command('migrate')
    .description('take over from another system')
    .command('scdf')
    .description(
      "take over Spring Cloud Data Flow's database: apps, tasks, history and audit records",
    );
  migrate
    .option('--config <file>', 'YAML file of settings, if it names the database')
    .option('--database-url <url>', "SCDF's PostgreSQL database, with the login that SCDF uses")
    .option(
      '--time-zone <zone>',
      "the zone in which SCDF and its tasks ran (default: this machine's)",
    )
    .option('--dry-run', 'report what would be done, and change nothing')
    .option('--force', 'go on although Java programs are connected to the database')
    .option('--json', 'print JSON')
    .action(async () => {
      const { config, databaseUrl, ...options } = migrate.optsWithGlobals();
      const settings = loadSettings({ flags: { config, databaseUrl } });
      await import('reflect-metadata');
      await (await import('./scdf-migrate.js')).migrateScdf(settings.databaseUrl, options);
    });

  millrace
    .command('shell')
    .description("open a prompt with history and completion, or run SCDF's command files")
    .argument('[files...]', 'command files to run, instead of opening a prompt')
    .option('--spring.shell.commandFile <files>', 'the same, separated by commas')
    .option('--dataflow.uri <url>', 'the server, as MILLRACE_URL')
    .option('--dataflow.username <name>', 'any name: only the password counts')
    .option('--dataflow.password <token>', 'its token, as MILLRACE_TOKEN')
    .option('--data-dir <folder>', "where to find the server's address and token")
    .action(async (files: string[], options: ShellOptions) => {
      const { runShell } = await import('../shell/shell.js');
      await runShell(millrace, programsDirectory, files, options);
    });
}
