import type { BackfillRequest, FiringResource } from '@millrace/contracts';
import { type Command, Option } from 'commander';
import { localTime, pageNote, printable, table } from '../terminal/tables.js';
import { onRun, wholeNumber } from './client-command.js';

const byName = { subject: 'name' };

export function namedScheduleCommand(parent: Command, name: string, description: string): Command {
  return parent
    .command(name)
    .description(description)
    .option('--name <name>', "the schedule's name");
}

/** How its run went or, without one, what became of the firing. */
export function firingOutcome({ state, executionState, overdue }: FiringResource): string {
  const outcome = executionState ?? (state === 'failed' ? 'failed to launch' : state);
  return overdue ? `${outcome}, overdue` : outcome;
}

export function addFiringCommands(schedule: Command): void {
  const named = namedScheduleCommand.bind(null, schedule);

  onRun<{ name: string; page?: number; size?: number }>(
    named('history', "list a schedule's firings, the newest first")
      .option('--page <n>', 'from 0', wholeNumber)
      .option('--size <n>', 'firings on a page (default: 20)', wholeNumber),
    async ({ name, page, size }, { client, show }) => {
      const firings = await client.schedules.firings(name, { page, size });
      show(
        firings.items,
        () =>
          table(firings.items, {
            'Logical Time': ({ logicalTime }) => localTime(logicalTime),
            Cause: ({ cause }) => cause,
            Outcome: firingOutcome,
            Execution: ({ executionId }) => executionId,
            Reason: ({ reason }) => reason,
          }) + pageNote(firings),
      );
    },
    byName,
  );

  onRun<{ name: string }>(
    named('trigger', 'fire a schedule now; exits with 1 if that is skipped or fails'),
    async ({ name }, { client, show }) => {
      const firing = await client.schedules.trigger(name);
      if (firing.reason) process.exitCode = 1;
      show(firing, () => {
        if (firing.reason) return `Nothing was launched. ${printable(firing.reason)}`;
        return firing.executionId
          ? `Triggered schedule '${name}' with execution id ${firing.executionId}`
          : `Triggered schedule '${name}'. It waits for the earlier run to end.`;
      });
    },
    byName,
  );

  const backfill = named('backfill', 'fire the occurrences of a range in the past')
    .option('--from <date>', "the first date or time, in the schedule's zone")
    .option('--to <date>', 'the last date or time, which is included')
    .option('--concurrency <n>', 'how many may run at once (default: 1)', wholeNumber)
    .option('--dry-run', 'only count the occurrences')
    .addOption(
      new Option('--cancel', 'cancel those that still wait').conflicts(['from', 'to', 'dryRun']),
    );
  onRun<Partial<BackfillRequest> & { name: string; cancel?: boolean }>(
    backfill,
    async ({ name, from, to, concurrency, dryRun, cancel }, { client, show }) => {
      if (cancel) {
        const receipt = await client.schedules.cancelBackfill(name);
        return show(receipt, () => `Cancelled ${receipt.cancelled} waiting firings of '${name}'`);
      }
      if (!from || !to) return backfill.error('error: give --from and --to, or --cancel');
      const receipt = await client.schedules.backfill(name, { from, to, concurrency, dryRun });
      const { count, first, last, paused } = receipt;
      show(
        receipt,
        () =>
          `${dryRun ? 'Would backfill' : 'Backfilling'} ${count} firings of '${name}', from ${first} to ${last}` +
          (paused ? '\nThe schedule is paused, so they wait until it is resumed.' : ''),
      );
    },
    byName,
  );
}
