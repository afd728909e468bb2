import type { AppStatusResource } from '@millrace/contracts';
import { type Command, InvalidArgumentError } from 'commander';
import { type Cell, lines, printable, table } from '../terminal/tables.js';
import { onRun, toggle } from './client-command.js';
import { type Named, named } from './stream-deployment.js';

interface Actuating {
  appId: string;
  instanceId: string;
  endpoint: string;
  data?: object;
}

const byName = { subject: 'name' };

export function addRuntimeCommands(stream: Command, runtime: Command): void {
  onRun<Named>(
    named(
      stream,
      'status',
      "show each instance of a stream's apps; exits with 1 unless it is deployed",
    ),
    async ({ name }, { client, show }) => {
      const [{ status, statusDescription }, [running]] = await Promise.all([
        client.streams.get(name),
        client.streams.status([name]),
      ]);
      const apps = running?.applications._embedded?.appStatusResourceList ?? [];
      if (status !== 'deployed') process.exitCode = 1;
      show(
        { name, status, statusDescription, apps },
        () => `${status}: ${printable(statusDescription)}\n${appsTable(apps, false)}`,
      );
    },
    byName,
  );

  onRun<Named & { applicationName?: string }>(
    named(stream, 'logs', "print the latest output of a stream's apps")
      .alias('log')
      .option('--applicationName <label>', 'only of this app'),
    async ({ name, applicationName }, { client, show }) => {
      const logs = await client.streams.logs(name, applicationName);
      const sections = Object.entries(logs).map(([app, text]) =>
        applicationName ? text : `==> ${app} <==\n${text}`,
      );
      // A log quotes messages, which anyone may have written.
      show(logs, () => sections.join('\n').split('\t').map(printable).join('\t').trimEnd());
    },
    byName,
  );

  onRun<{ summary?: boolean; appId?: string; appIds?: string }>(
    runtime
      .command('apps')
      .description('list the apps of deployed streams, with their instances')
      .addOption(toggle('--summary', 'leave out the instances'))
      .option('--appId <id>', 'only <stream>.<label>, or <stream>.*')
      .option('--appIds <ids>', 'several of those, separated by commas'),
    async ({ summary = false, appId, appIds }, { client, show }) => {
      const wanted = (appIds ?? appId)?.split(',').map((id) => id.trim());
      const apps = (await client.streams.runtimeApps()).filter(
        ({ deploymentId, streamName }) =>
          !wanted || wanted.includes(deploymentId) || wanted.includes(`${streamName}.*`),
      );
      show(apps, () => appsTable(apps, summary));
    },
  );

  const actuator = runtime.command('actuator').description("call a jar's actuator");
  const actuating = (name: string, description: string): Command =>
    actuator
      .command(name)
      .description(description)
      .requiredOption('--appId <id>', '<stream>.<label>')
      .requiredOption('--instanceId <id>', '<stream>.<label>-<index>')
      .requiredOption('--endpoint <path>', 'such as "health"');
  for (const command of [
    actuating('get', 'read an endpoint'),
    actuating('post', 'post to an endpoint').option(
      '--data <json>',
      'a JSON object',
      jsonObject,
      {},
    ),
  ]) {
    onRun<Actuating>(command, async ({ data, ...target }, { client, show }) => {
      const answer = await client.streams.actuator(target, data);
      show(answer, () => printable(answer));
    });
  }
}

function appsTable(apps: AppStatusResource[], summary: boolean): string {
  const rows = apps.flatMap(({ deploymentId, state, instances }): Cell[][] => {
    const all = instances._embedded.appInstanceStatusResourceList;
    const shown = all.map((each) => [`  ${each.instanceId}`, each.state, lines(each.attributes)]);
    return [[deploymentId, state, all.length], ...(summary ? [] : shown)];
  });
  return table(rows, {
    'App Id / Instance Id': (row) => row[0],
    'Unit Status': (row) => row[1],
    'No. of Instances / Attributes': (row) => row[2],
  });
}

function jsonObject(text: string): object {
  try {
    if (text.trimStart().startsWith('{')) return JSON.parse(text) as object;
  } catch {
    // The advice below covers this too.
  }
  throw new InvalidArgumentError('Give a JSON object, such as {"state":"PAUSED"}.');
}
