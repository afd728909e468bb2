import type { MillraceClient } from '@millrace/client';
import { type ConsumerGroup, MillraceError } from '@millrace/contracts';
import { type Command, Option } from 'commander';
import { confirm } from '../terminal/confirm.js';
import { table } from '../terminal/tables.js';
import { onRun, toggle, wholeNumber } from './client-command.js';

const SHOWN_BODY = 1000;

interface Choice extends Partial<ConsumerGroup> {
  subscription?: string;
}

const byDestination = { subject: 'destination', optional: true };

export function addDeadLetterCommands(dlq: Command): void {
  const ofGroup = (name: string, description: string): Command =>
    dlq
      .command(name)
      .description(description)
      .option('--destination <name>', 'where the messages were sent')
      .option('--group <name>', 'who gave up on them, if several groups read the destination')
      .addOption(
        new Option('--subscription <name>', "instead of both: a subscription's own").conflicts([
          'destination',
          'group',
        ]),
      );

  onRun<Choice & { limit?: number }>(
    ofGroup('list', "count every group's dead letters, or show those of one").option(
      '--limit <number>',
      'how many of the oldest to show (default: 20)',
      wholeNumber,
    ),
    async ({ limit, ...choice }, { client, show }) => {
      if (!(choice.destination ?? choice.group ?? choice.subscription)) {
        const groups = await client.events.deadLetters.groups();
        return show(groups, () =>
          table(groups, {
            Destination: ({ destination }) => destination,
            Group: ({ group }) => group,
            'Read By': ({ owner }) => owner,
            'Dead Letters': ({ count }) => count,
          }),
        );
      }
      const found = await client.events.deadLetters.list(await groupOf(choice, client), limit);
      const { count, items } = found;
      const more = count > items.length ? `\nShowing ${items.length} of ${count}.` : '';
      show(
        found,
        () =>
          table(items, {
            Message: ({ body }) =>
              body.length > SHOWN_BODY ? `${body.slice(0, SHOWN_BODY)}…` : body,
            Reason: ({ reason }) => reason,
          }) + more,
      );
    },
    byDestination,
  );

  onRun<Choice>(
    ofGroup('replay', "hand a group's dead letters back to it"),
    async (choice, { client, show }) => {
      const replayed = await client.events.deadLetters.replay(await groupOf(choice, client));
      show(replayed, () => `Replayed ${letters(replayed)}`);
    },
    byDestination,
  );

  onRun<Choice & { force?: boolean }>(
    ofGroup('purge', "delete a group's dead letters").addOption(toggle('--force', 'do not ask')),
    async ({ force, ...choice }, { client, show }) => {
      const of = await groupOf(choice, client);
      if (!force) await confirm(`Delete the dead letters of ${of.group} on ${of.destination}?`);
      const purged = await client.events.deadLetters.purge(of);
      show(purged, () => `Purged ${letters(purged)}`);
    },
    byDestination,
  );
}

async function groupOf(
  { destination, group, subscription }: Choice,
  { events }: MillraceClient,
): Promise<ConsumerGroup> {
  if (subscription !== undefined) return events.subscriptions.get(subscription);
  if (destination && group) return { destination, group };
  const known = await events.deadLetters.groups();
  const fitting = known.filter((each) => each.destination === destination || each.group === group);
  if (fitting[0] && fitting.length === 1) return fitting[0];
  const asked = destination ?? group;
  throw new MillraceError('NO_SUCH_GROUP', {
    kind: 'invalid',
    message: asked
      ? `"${asked}" fits ${fitting.length === 0 ? 'none' : fitting.length} of the groups that Millrace knows.`
      : 'Say whose dead letters you mean.',
    remedy: 'Give --subscription, or a destination and --group as "millrace dlq list" shows them.',
  });
}

function letters({ count }: { count: number }): string {
  return count === 1 ? '1 dead letter' : `${count} dead letters`;
}
