import { text } from 'node:stream/consumers';
import { describeError, TASK_EVENTS } from '@millrace/contracts';
import { type Command, InvalidArgumentError } from 'commander';
import { printable } from '../terminal/tables.js';
import { onRun, wholeNumber } from './client-command.js';
import { addDeadLetterCommands } from './dlq.js';
import { addSubscriptionCommands } from './subscription.js';

interface Publishing {
  destination: string;
  body?: string;
  key?: string;
  header?: Record<string, string>;
}

export function addEventCommands(millrace: Command): void {
  const events = millrace.command('events').description("follow and publish the broker's messages");
  addTailCommand(events);
  addPublishCommand(events);
  addSubscriptionCommands(millrace.command('subscription').description('act on events'));
  addDeadLetterCommands(
    millrace.command('dlq').description('look at, replay and purge dead letters'),
  );
}

function addTailCommand(events: Command): void {
  onRun<{ destination?: string; count?: number }>(
    events
      .command('tail')
      .description('print each message from now on; with --json, also its key and headers')
      .option('--destination <name>', `where to listen (default: ${TASK_EVENTS})`)
      .option('--count <number>', 'end after this many messages', wholeNumber),
    async ({ destination = TASK_EVENTS, count = Infinity }, { client, json }) => {
      const enough = new AbortController();
      let left = count;
      if (left === 0) return;
      await client.events
        .tail(
          destination,
          (message) => {
            if (json) console.log(JSON.stringify(message));
            else console.log(process.stdout.isTTY ? printable(message.body) : message.body);
            if (--left === 0) enough.abort();
          },
          {
            signal: enough.signal,
            onListening: () => console.error(`Listening to ${destination}.`),
            onOutage: (error) =>
              console.error(`${describeError(error)}\nWaiting. Messages are missed meanwhile.`),
          },
        )
        .catch((error: unknown) => {
          if (!enough.signal.aborted) throw error;
        });
    },
    { subject: 'destination', optional: true },
  );
}

function addPublishCommand(events: Command): void {
  const publish = events
    .command('publish')
    .description('send one message')
    .option('--destination <name>', 'where to send it')
    .option('--body <text>', 'the message (default: standard input)')
    .option('--key <key>', 'messages with one key stay in order')
    .option('--header <name=value>', 'a header; may be repeated', withHeader)
    .addHelpText(
      'after',
      `\nExample:\n  millrace events publish task-launch-requests '{"name":"nightly"}'`,
    );
  onRun<Publishing>(
    publish,
    async ({ destination, body, key, header: headers }, { client, show, words: [given] }) => {
      if (body !== undefined && given !== undefined)
        publish.error(`error: unexpected argument '${given}'`);
      const message = body ?? given ?? (await text(process.stdin));
      if (message === '' && body === undefined)
        publish.error('error: give the message after the destination, or on standard input');
      await client.events.publish(destination, { body: message, key, headers });
      show({ destination }, () => `Published to ${destination}`);
    },
    { subject: 'destination' },
  );
  publish.argument('[body]', 'the same as --body');
}

function withHeader(pair: string, earlier?: Record<string, string>): Record<string, string> {
  const equals = pair.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write it as name=value.');
  return { ...earlier, [pair.slice(0, equals)]: pair.slice(equals + 1) };
}
