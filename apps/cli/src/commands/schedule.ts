import {
  CATCH_UP_POLICIES,
  type DetailedScheduleResource,
  type FiringResource,
  OVERLAP_POLICIES,
  parseArguments,
  type ScheduleChange,
  type ScheduleSettings,
} from '@millrace/contracts';
import { type Command, Option } from 'commander';
import { facts, lines, localTime, printable, table } from '../terminal/tables.js';
import { type Context, needless, onRun, toggle, wholeNumber } from './client-command.js';
import {
  propertiesOf,
  type PropertiesOptions,
  withPropertiesOptions,
} from './properties-options.js';
import { addFiringCommands, firingOutcome, namedScheduleCommand } from './schedule-firings.js';
import { pointInTime } from './time-option.js';

interface Editing
  extends PropertiesOptions, Partial<Omit<ScheduleSettings, 'arguments' | 'properties'>> {
  name: string;
  definitionName?: string;
  arguments?: string;
}

const TASK_FLAG = '--definitionName <task>';
const EXPRESSION_FLAG = '--expression <cron>';
const EXPRESSION_HELP = 'when to launch it, such as "30 2 * * MON-FRI"';
const ZONE_FLAG = '--time-zone <zone>';
const ZONE_HELP = 'such as Europe/Berlin (default: UTC)';
const byName = { subject: 'name' };

export function addScheduleCommands(task: Command): void {
  const schedule = task.command('schedule').description('launch tasks at set times');
  const named = namedScheduleCommand.bind(null, schedule);

  onRun<Editing & { definitionName: string; expression: string; paused?: boolean }>(
    withSettingsOptions(
      named('create', 'schedule a task')
        .requiredOption(TASK_FLAG, 'the task to launch')
        .requiredOption(EXPRESSION_FLAG, EXPRESSION_HELP),
    ).addOption(toggle('--paused', 'do not fire until it is resumed')),
    async (options, context) => {
      const created = await context.client.schedules.create({
        ...changeOf(options, context),
        scheduleName: options.name,
        taskDefinitionName: options.definitionName,
        expression: options.expression,
        paused: options.paused,
      });
      showSaved('Created', created, context);
    },
    { ...byName, takesWords: true },
  );

  onRun<Editing>(
    withSettingsOptions(
      named('update', 'change a schedule; runs under way are not affected, and "" clears a value')
        .option(TASK_FLAG, 'the task to launch')
        .option(EXPRESSION_FLAG, EXPRESSION_HELP),
    ),
    async (options, context) => {
      const change = changeOf(options, context);
      showSaved('Updated', await context.client.schedules.update(options.name, change), context);
    },
    { ...byName, takesWords: true },
  );

  onRun<{ definitionName?: string; platform?: string }>(
    schedule
      .command('list')
      .description('list the schedules')
      .option(TASK_FLAG, 'only those of this task')
      .option('--platform <name>', 'only those on this platform'),
    async ({ definitionName, platform }, { client, show }) => {
      const found = await client.schedules.list({ taskDefinitionName: definitionName, platform });
      show(found, () =>
        table(found, {
          'Schedule Name': ({ scheduleName }) => scheduleName,
          'Task Definition Name': ({ taskDefinitionName }) => taskDefinitionName,
          Expression: ({ expression, timeZone }) => `${expression} (${timeZone})`,
          Properties: ({ properties }) => lines(properties),
          'Next Firing': ({ nextFireTime }) => localTime(nextFireTime) || 'paused',
          'Last Firing': ({ lastFiring }) => lastFiring && firingSummary(lastFiring),
        }),
      );
    },
  );

  onRun<{ name: string }>(
    named('info', "show a schedule's settings and its next firings"),
    async ({ name }, { client, show }) => {
      const found = await client.schedules.get(name);
      show(found, () => details(found));
    },
    byName,
  );

  onRun<{ expression: string; timeZone?: string; after?: Date; count?: number }>(
    schedule
      .command('preview')
      .description('show when an expression would fire')
      .option(EXPRESSION_FLAG, 'such as "30 2 * * MON-FRI"')
      .option(ZONE_FLAG, ZONE_HELP)
      .option('--after <time>', 'start here instead of now', pointInTime)
      .option('--count <n>', 'how many times to show (default: 5)', wholeNumber),
    async ({ expression, timeZone, after, count }, { client, show }) => {
      const times = await client.schedules.preview({ expression, timeZone, after, count });
      show(times, () => times.join('\n'));
    },
    { subject: 'expression' },
  );

  addSwitch(named('pause', 'fire nothing until resumed; runs under way go on'), 'pause');
  addSwitch(named('resume', 'fire again, from the next occurrence on'), 'resume');
  addFiringCommands(schedule);

  onRun<{ name: string }>(
    named('destroy', 'remove a schedule; its runs go on').addOption(needless('--platform <name>')),
    async ({ name }, { client, show }) => {
      // The server, like SCDF's, accepts any name, so a mistyped one would seem to be gone.
      await client.schedules.get(name);
      await client.schedules.destroy(name);
      show({ name }, () => `Deleted task schedule '${name}'`);
    },
    byName,
  );
}

function addSwitch(command: Command, action: 'pause' | 'resume'): void {
  const done = action === 'pause' ? 'Paused' : 'Resumed';
  onRun<{ name?: string; all?: boolean }>(
    command.addOption(toggle('--all', 'every schedule')),
    async ({ name, all = false }, { client: { schedules }, show }) => {
      if (all === (name !== undefined)) command.error("error: give a schedule's name or --all");
      const changed = await (name ? schedules[action](name) : schedules[`${action}All`]());
      show(changed, () => {
        if (!name) return `${done} ${changed.length} schedule${changed.length === 1 ? '' : 's'}`;
        if (changed.length > 0) return `${done} schedule '${name}'`;
        return `Schedule '${name}' was ${action === 'pause' ? 'already' : 'not'} paused`;
      });
    },
    { ...byName, optional: true },
  );
}

function withSettingsOptions(command: Command): Command {
  command
    .option(ZONE_FLAG, ZONE_HELP)
    .option('--arguments <text>', 'arguments for the task, separated by spaces');
  return withPropertiesOptions(command, 'for each of its launches')
    .option('--version <version>', "pin the app's version instead of following the default")
    .option('--platform <name>', 'another platform than "default"')
    .addOption(
      new Option('--overlap <policy>', 'if the last run has not ended (default: skip)').choices(
        OVERLAP_POLICIES,
      ),
    )
    .addOption(
      new Option('--catch-up <policy>', 'what to fire after downtime (default: latest)').choices(
        CATCH_UP_POLICIES,
      ),
    )
    .option('--catch-up-window <duration>', 'catch up on nothing older (default: 24h)')
    .option(
      '--overdue-after <duration>',
      'report a run that has not ended this long after its time',
    );
}

function changeOf(options: Editing, { words }: Context): ScheduleChange {
  const { expression, timeZone, version, platform, overlap, catchUp, catchUpWindow } = options;
  const hasArguments = options.arguments !== undefined || words.length > 0;
  return {
    ...{ expression, timeZone, version, platform, overlap, catchUp, catchUpWindow },
    overdueAfter: options.overdueAfter,
    taskDefinitionName: options.definitionName,
    properties: propertiesOf(options),
    arguments: hasArguments ? [...parseArguments(options.arguments ?? ''), ...words] : undefined,
  };
}

function showSaved(verb: string, saved: DetailedScheduleResource, { show }: Context): void {
  for (const warning of saved.warnings) console.error(`Warning: ${printable(warning)}`);
  const outlook = saved.paused
    ? ['It is paused.']
    : [`Next firings (${saved.timeZone}):`, ...saved.nextFireTimes.map((time) => `  ${time}`)];
  show(saved, () => [`${verb} schedule '${saved.scheduleName}'`, ...outlook].join('\n'));
}

function firingSummary(firing: FiringResource): string {
  return `${localTime(firing.logicalTime)} ${firingOutcome(firing)}`;
}

function details(schedule: DetailedScheduleResource): string {
  const { catchUp, catchUpWindow, lastFiring } = schedule;
  return facts({
    'Schedule Name': schedule.scheduleName,
    'Task Definition Name': schedule.taskDefinitionName,
    Expression: schedule.expression,
    'Time Zone': schedule.timeZone,
    Arguments: schedule.arguments.join('\n'),
    Properties: lines(schedule.properties),
    Version: schedule.version ?? 'the default',
    Platform: schedule.platform,
    'On Overlap': schedule.overlap,
    'Catch Up': catchUp === 'none' ? catchUp : `${catchUp}, within ${catchUpWindow}`,
    'Overdue After': schedule.overdueAfter,
    'Last Firing': lastFiring && firingSummary(lastFiring),
    'Next Firings': schedule.paused ? 'paused' : schedule.nextFireTimes.join('\n'),
  });
}
