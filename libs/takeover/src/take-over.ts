import { maskProperties, MillraceError } from '@millrace/contracts';
import {
  type HistoryCounts,
  recordAudit,
  saveAppVersions,
  saveDefinitions,
  saveStream,
  type ScdfContents,
  withScdfDatabase,
} from '@millrace/store';
import { CatalogPlan } from './plan-catalog.js';

const ACTOR = 'millrace migrate scdf';

export interface TakeoverOptions {
  databaseUrl: string;
  /** The zone of SCDF and its tasks, which wrote their times without one. */
  timeZone: string;
  dryRun: boolean;
  /** Goes on although Java programs are connected. */
  force: boolean;
}

export interface TakeoverReport {
  timeZone: string;
  appVersions: number;
  taskDefinitions: number;
  streamDefinitions: number;
  history: HistoryCounts[];
  auditRecords: number;
  boot3Offset: number;
  /** By task name, with secrets masked. */
  savedProperties: Record<string, Record<string, string>>;
  /** What is left out, or needs the operator's attention. */
  problems: string[];
}

/** Makes SCDF's database Millrace's, in one transaction. */
export function takeOver({
  databaseUrl,
  timeZone,
  dryRun,
  force,
}: TakeoverOptions): Promise<TakeoverReport | { takenAt: Date }> {
  return withScdfDatabase(databaseUrl, timeZone, async (database) => {
    const earlier = await database.earlierTakeover();
    if (earlier) return { takenAt: earlier.takenAt };
    if (!database.holdsScdf) {
      throw new MillraceError('NOT_AN_SCDF_DATABASE', {
        kind: 'invalid',
        message: 'The schema "public" of this database has none of SCDF\'s definitions.',
        remedy: 'Give --database-url the database of SCDF\'s "spring.datasource.url".',
      });
    }
    if (!dryRun) await database.lock();
    const contents = await database.read();
    const catalog = new CatalogPlan(contents);
    const report = reportOf(contents, catalog, timeZone);
    if (dryRun) return report;
    if (contents.javaSessions > 0 && !force) throw stillInUse(contents.javaSessions);

    const { tx } = database;
    await database.replace(contents.numbering, async () => {
      await saveAppVersions(tx, catalog.apps);
      await saveDefinitions(tx, catalog.definitions, ACTOR);
      for (const stream of catalog.streams) await saveStream(tx, stream);
    });
    const data = JSON.stringify(report);
    await recordAudit(tx, [
      { operation: 'TASK', action: 'UPDATE', subject: 'takeover', data, createdBy: ACTOR },
    ]);
    return report;
  });
}

function reportOf(contents: ScdfContents, catalog: CatalogPlan, timeZone: string): TakeoverReport {
  const withProperties = catalog.definitions.filter(
    ({ properties }) => Object.keys(properties).length > 0,
  );
  const problems = [...catalog.problems];
  if (!contents.mayCreateRole) {
    problems.push(
      'This login may not create the role that jars use: start Millrace with --task-database-url.',
    );
  }
  return {
    timeZone,
    appVersions: catalog.apps.length,
    taskDefinitions: catalog.definitions.length,
    streamDefinitions: catalog.streams.length,
    history: contents.history,
    auditRecords: contents.auditRecords,
    boot3Offset: contents.numbering.boot3Offset,
    savedProperties: Object.fromEntries(
      withProperties.map(({ name, properties }) => [name, maskProperties(properties)]),
    ),
    problems,
  };
}

function stillInUse(sessions: number): MillraceError {
  return new MillraceError('SCDF_STILL_RUNNING', {
    kind: 'conflict',
    message: `Java programs hold ${sessions} connections to this database. Nothing was changed.`,
    remedy: 'Stop SCDF and let its tasks end. If these are other programs, add --force.',
  });
}
