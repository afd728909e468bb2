import { Command } from 'commander';
import { addAccessCommands } from './commands/access.js';
import { addAppCommands } from './commands/app.js';
import { addInfoCommands } from './commands/info.js';
import { addServerCommands } from './commands/server.js';
import { addExecutionCommands } from './commands/task-execution.js';
import { addLaunchCommand } from './commands/task-launch.js';
import { addTaskCommands } from './commands/task.js';
import { addEventCommands } from './commands/events.js';
import { addJobCommands } from './commands/job.js';
import { addRestartCommand } from './commands/restart.js';
import { addScheduleCommands } from './commands/schedule.js';
import { addApplyCommands } from './commands/apply.js';
import { addLockCommands } from './commands/lock.js';
import { addStreamCommands } from './commands/stream.js';
import { addScdfCommands } from './commands/scdf.js';
import { packageVersion } from './version.js';

export function program(programsDirectory: string): Command {
  const millrace = new Command('millrace')
    .description('Launches, watches and records short-lived tasks and batch jobs.')
    .version(packageVersion(programsDirectory))
    .option('--json', 'print JSON instead of tables')
    // Otherwise the root would take the --version of "app info" for its own.
    .enablePositionalOptions()
    .showHelpAfterError('Add --help to see how the command is used.')
    .addHelpText(
      'after',
      `
Examples:
  millrace up
  millrace app register --name report --type task --uri ./report.sh
  millrace task create nightly --definition "report --format=csv"
  millrace task launch nightly --follow

Commands talk to the server of the data directory (MILLRACE_DATA_DIR, or ~/.millrace).
For another, set MILLRACE_URL and MILLRACE_TOKEN.`,
    );

  addServerCommands(millrace, programsDirectory);
  addAppCommands(millrace.command('app').description('register the programs that tasks run'));
  const task = millrace.command('task').description('define, launch and watch tasks');
  addTaskCommands(task);
  addLaunchCommand(task);
  const execution = task.command('execution').description('look at, stop and clean up executions');
  addExecutionCommands(execution);
  addEventCommands(millrace);
  addJobCommands(millrace);
  addRestartCommand(execution);
  addScheduleCommands(task);
  addApplyCommands(millrace);
  addLockCommands(millrace);
  addStreamCommands(millrace);
  addScdfCommands(millrace, programsDirectory);
  addAccessCommands(millrace);
  addInfoCommands(millrace);
  return millrace;
}
