import { type ApplyOptions, MASK } from '@millrace/contracts';
import { type Command, InvalidArgumentError } from 'commander';
import type { Sources } from '../apply/manifest.js';
import { printable } from '../terminal/tables.js';
import { onRun } from './client-command.js';

export function addApplyCommands(millrace: Command): void {
  onRun<Sources & ApplyOptions>(
    millrace
      .command('apply')
      .description(
        'make the server match YAML files of apps, tasks, schedules, subscriptions and streams',
      )
      .requiredOption('-f, --file <path>', 'a file or a folder; may be repeated', repeated)
      .option('--env <name>', 'use the values of this one of the files\' "environments"')
      .option(
        '--values <file>',
        'more values, from a YAML or .properties file; may be repeated',
        repeated,
      )
      .option('--set <name=value>', 'one more value; may be repeated', assignments)
      .option('--dry-run', 'show a diff, and change nothing')
      .option('--prune', 'also delete what the files leave out, of the kinds that they list'),
    async ({ dryRun = false, prune, ...sources }, { client, json, show }) => {
      const [{ invalidDefinitions }, { readManifest }, { describeReport }] = await Promise.all([
        import('../apply/documents.js'),
        import('../apply/manifest.js'),
        import('../apply/report.js'),
      ]);
      const { manifest, describe } = readManifest(sources);
      const report = await client.manifests.apply(manifest, { dryRun, prune });
      const problems = report.problems.map((note) => printable(describe(note)));
      if (problems.length > 0 && report.changes.length === 0) throw invalidDefinitions(problems);

      if (!json)
        for (const note of report.warnings) console.error(`Warning: ${printable(describe(note))}`);
      show(report, () => printable(describeReport(report, dryRun)));
      if (problems.length > 0)
        throw invalidDefinitions(
          problems,
          'The changes above were made. Apply again to make the rest.',
        );
    },
  );

  onRun(
    millrace
      .command('export')
      .description('print all definitions, without secrets, in the form that apply reads'),
    async (_, { client, show }) => {
      const manifest = await client.manifests.export();
      const text = (await import('../apply/report.js')).manifestYaml(manifest);
      show(manifest, () => text.trimEnd());
      if (text.includes(MASK))
        console.error(
          `Values shown as ${MASK} are hidden. On this server, apply keeps them as they are; for another, replace each with \${secret:NAME} or \${values.NAME}.`,
        );
    },
  );
}

function repeated(text: string, earlier: string[] = []): string[] {
  return [...earlier, text];
}

function assignments(text: string, earlier: [string, string][] = []): [string, string][] {
  const equals = text.indexOf('=');
  if (equals < 1) throw new InvalidArgumentError('Write it as name=value.');
  return [...earlier, [text.slice(0, equals), text.slice(equals + 1)]];
}
