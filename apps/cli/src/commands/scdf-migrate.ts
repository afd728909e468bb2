import { MillraceError } from '@millrace/contracts';
import { takeOver, type TakeoverReport } from '@millrace/takeover';
import { lines, localTime, printable, table } from '../terminal/tables.js';

interface Options {
  timeZone?: string;
  dryRun?: boolean;
  force?: boolean;
  json?: boolean;
}

export async function migrateScdf(
  databaseUrl: string | undefined,
  { timeZone, dryRun = false, force = false, json }: Options,
): Promise<void> {
  if (!databaseUrl) {
    throw new MillraceError('NO_DATABASE_NAMED', {
      kind: 'invalid',
      message: 'No database is named.',
      remedy: "Give SCDF's with --database-url postgres://user:password@host:5432/dataflow.",
    });
  }
  const result = await takeOver({ databaseUrl, timeZone: zoneOf(timeZone), dryRun, force });
  if (json) console.log(JSON.stringify({ dryRun, ...result }, null, 2));
  else if ('takenAt' in result) {
    const when = localTime(result.takenAt.toISOString());
    console.log(`This database was taken over at ${when}. Nothing was changed.`);
  } else console.log(describe(result, dryRun));
}

/** Only names pass: to PostgreSQL, an offset such as `+02:00` lies west of Greenwich. */
function zoneOf(timeZone: string | undefined): string {
  if (timeZone === undefined) return new Intl.DateTimeFormat().resolvedOptions().timeZone;
  try {
    if (/^[a-z]/i.test(timeZone)) new Intl.DateTimeFormat('en', { timeZone });
    else throw new RangeError();
    return timeZone;
  } catch {
    throw new MillraceError('INVALID_TIME_ZONE', {
      kind: 'invalid',
      message: `"${timeZone}" is not the name of a time zone.`,
      remedy: 'Write it as Europe/Berlin or UTC.',
    });
  }
}

function describe(report: TakeoverReport, dryRun: boolean): string {
  const { appVersions, taskDefinitions, auditRecords, history, boot3Offset, problems } = report;
  const saved = Object.entries(report.savedProperties);
  const parts = [
    `${dryRun ? 'To take over' : 'Taken over'}: ${appVersions} app versions, ${taskDefinitions} task definitions, ${auditRecords} audit records, and this history.`,
    table(history, {
      'Schema Target': ({ schemaTarget }) => schemaTarget,
      'Task Executions': ({ taskExecutions }) => taskExecutions,
      'Without an End': ({ unfinished }) => unfinished,
      'Job Executions': ({ jobExecutions }) => jobExecutions,
      'Step Executions': ({ stepExecutions }) => stepExecutions,
    }),
    `Times are read in the zone ${report.timeZone} (--time-zone).`,
    history.some(({ unfinished }) => unfinished > 0) &&
      'Executions without an end become lost, and their jobs FAILED, so that they can be restarted.',
    boot3Offset > 0 &&
      `Ids of boot3 rise by ${boot3Offset}. With the schema target boot3, the old ones still work.`,
    report.streamDefinitions > 0 &&
      `${report.streamDefinitions} stream definitions come along undeployed, without their deployment properties.`,
    saved.length > 0 &&
      `\nSaved properties, which SCDF would have carried into the next launch:\n${table(saved, {
        Task: ([name]) => name,
        Properties: ([, properties]) => lines(properties),
      })}`,
    problems.length > 0 &&
      `\nTo look at:\n${problems.map((problem) => `- ${printable(problem)}`).join('\n')}`,
    dryRun
      ? '\nNothing was changed. Stop SCDF, then run this without --dry-run.'
      : '\nSCDF\'s tables are kept in the schema "scdf". Now run "millrace up" with the same --database-url.',
  ];
  return parts.filter(Boolean).join('\n');
}
