import { parseArguments, type SubscriptionAction, TASK_EVENTS } from '@millrace/contracts';
import { type Command, Option } from 'commander';
import { facts, lines, localTime, table } from '../terminal/tables.js';
import { onRun, wholeNumber } from './client-command.js';
import {
  propertiesOf,
  type PropertiesOptions,
  withPropertiesOptions,
} from './properties-options.js';

interface Creating extends PropertiesOptions {
  name: string;
  destination?: string;
  task?: string[];
  state?: string[];
  maxAttempts?: number;
  replace?: boolean;
  log?: boolean;
  webhook?: string;
  key?: string;
  timeout?: number;
  mail?: string[];
  launch?: string;
  arguments?: string;
}

const ACTIONS = ['log', 'webhook', 'mail', 'launch'];
const byName = { subject: 'name' };

const EXAMPLES = `
Examples:
  millrace subscription create failures --state failed,lost --mail ops@example.com
  millrace subscription create hook --task 'billing-*' --webhook https://example.com/hook --key '\${secret:HOOK_KEY}'
  millrace subscription create then-report --task import --state completed --launch report -- '\${event.executionId}'`;

export function addSubscriptionCommands(subscription: Command): void {
  const named = (name: string, description: string): Command =>
    subscription
      .command(name)
      .description(description)
      .option('--name <name>', "the subscription's name");

  addCreateOptions(named('create', 'act on each matching event from now on'));

  onRun(subscription.command('list').description('list the subscriptions'), async (_, context) => {
    const all = await context.client.events.subscriptions.list();
    context.show(all, () =>
      table(all, {
        Name: ({ name }) => name,
        Destination: ({ destination }) => destination,
        Tasks: ({ taskNames }) => anyOf(taskNames),
        States: ({ states }) => anyOf(states),
        Action: ({ action }) => describeAction(action),
      }),
    );
  });

  onRun<{ name: string }>(
    named('info', 'show a subscription'),
    async ({ name }, { client, show }) => {
      const found = await client.events.subscriptions.get(name);
      const { action } = found;
      show(found, () =>
        facts({
          Name: name,
          Destination: found.destination,
          Tasks: anyOf(found.taskNames),
          States: anyOf(found.states),
          Action: describeAction(action),
          ...(action.type === 'webhook' && {
            Key: action.key,
            Timeout: `${action.timeoutSeconds} s`,
          }),
          ...(action.type === 'launch' && {
            Arguments: action.args?.join('\n'),
            Properties: lines(action.properties ?? null),
          }),
          Attempts: found.maxAttempts,
          Group: found.group,
          Created: localTime(found.createdOn),
          By: found.createdBy,
        }),
      );
    },
    byName,
  );

  onRun<{ name: string }>(
    named('destroy', 'remove a subscription, with its waiting events and its dead letters'),
    async ({ name }, { client, show }) => {
      await client.events.subscriptions.destroy(name);
      show({ name }, () => `Destroyed subscription '${name}'`);
    },
    byName,
  );
}

function addCreateOptions(create: Command): void {
  const of = (action: string, flags: string, description: string): Option =>
    new Option(flags, description).conflicts(ACTIONS.filter((other) => other !== action));
  create
    .option('--destination <name>', `where the events are (default: ${TASK_EVENTS})`)
    .option('--task <patterns>', 'only these tasks; * stands for any text', commaSeparated)
    .option('--state <states>', 'only these states, such as failed,lost', commaSeparated)
    .addOption(of('log', '--log', "write a line to the event subscriber's log"))
    .addOption(of('webhook', '--webhook <url>', 'post the event there'))
    .addOption(of('webhook', '--key <key>', 'signs the call; may be a ${secret:NAME}'))
    .addOption(
      of('webhook', '--timeout <seconds>', 'for each call (default: 10)').argParser(wholeNumber),
    )
    .addOption(of('mail', '--mail <addresses>', 'send mail to them').argParser(commaSeparated))
    .addOption(of('launch', '--launch <task>', 'launch this task'))
    .addOption(of('launch', '--arguments <text>', 'for the task; ${event.FIELD} is filled in'));
  withPropertiesOptions(create, 'for the task')
    .option('--max-attempts <number>', 'before an event is a dead letter (default: 5)', wholeNumber)
    .option('--replace', 'change the subscription if it exists')
    .addHelpText('after', EXAMPLES);

  onRun<Creating>(
    create,
    async (options, { client, show, words }) => {
      const { name, destination, task: taskNames, state: states, maxAttempts } = options;
      const action = actionOf(options, words, create);
      const definition = { name, destination, taskNames, states, action, maxAttempts };
      const receipt =
        await client.events.subscriptions[options.replace ? 'put' : 'create'](definition);
      for (const warning of receipt.warnings) console.error(warning);
      const done = { created: 'Created', updated: 'Replaced', unchanged: 'No change to' };
      show(receipt, () => `${done[receipt.outcome]} subscription '${name}'`);
    },
    { ...byName, takesWords: true },
  );
}

function actionOf(options: Creating, words: string[], create: Command): SubscriptionAction {
  const { log, webhook: url, key, timeout: timeoutSeconds, mail: to, launch: task } = options;
  const properties = propertiesOf(options);
  const args = [...parseArguments(options.arguments ?? ''), ...words];
  if (task !== undefined) return { type: 'launch', task, args, properties };
  if (properties || args.length > 0) create.error('error: arguments and properties need --launch');
  if (url !== undefined) {
    if (key === undefined) create.error('error: --webhook needs the --key that signs its calls');
    return { type: 'webhook', url, key, timeoutSeconds };
  }
  if (to) return { type: 'mail', to };
  if (log) return { type: 'log' };
  return create.error('error: choose an action: --log, --webhook, --mail or --launch');
}

function commaSeparated(text: string, earlier: string[] = []): string[] {
  return [...earlier, ...text.split(',').map((part) => part.trim())];
}

function anyOf(values: string[]): string {
  return values.join(', ') || 'any';
}

function describeAction(action: SubscriptionAction): string {
  switch (action.type) {
    case 'log':
      return 'log';
    case 'webhook':
      return `webhook ${action.url}`;
    case 'mail':
      return `mail ${action.to.join(', ')}`;
    case 'launch':
      return `launch ${action.task}`;
  }
}
