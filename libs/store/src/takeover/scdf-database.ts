import { describeError, errorCode, MillraceError } from '@millrace/contracts';
import pg from 'pg';
import { DataSource, type QueryRunner } from 'typeorm';
import { unreachable } from '../database.js';
import { applyMigrations, migrations, whileMigrating } from '../migrations/index.js';
import { type Queryable, rowsOf, types } from '../queries.js';
import { copyHistory, countHistory, type HistoryCounts } from './history.js';
import { continueNumbering, type Numbering, planNumbering } from './ids.js';
import { ARCHIVE, SCDF_RELATIONS, SCHEMA_TARGETS, type SchemaTarget } from './layout.js';
import {
  readApps,
  readDefinitions,
  readLastManifests,
  type ScdfApp,
  type ScdfDefinition,
  type ScdfManifest,
} from './scdf-catalog.js';
import { findTakeover, recordTakeover, type Takeover } from './takeover-record.js';

const KIND_NAMES = { r: 'TABLE', p: 'TABLE', v: 'VIEW', S: 'SEQUENCE' };

export interface ScdfContents {
  apps: ScdfApp[];
  tasks: ScdfDefinition[];
  streams: ScdfDefinition[];
  manifests: ScdfManifest[];
  history: HistoryCounts[];
  auditRecords: number;
  numbering: Numbering;
  /** Sessions of Java programs, such as SCDF and its tasks. */
  javaSessions: number;
  mayCreateRole: boolean;
}

/** Runs work in one transaction on a database that may be SCDF's, with its times read in `timeZone`. */
export async function withScdfDatabase<T>(
  url: string,
  timeZone: string,
  work: (database: ScdfDatabase) => Promise<T>,
): Promise<T> {
  const orm = new DataSource({
    type: 'postgres',
    driver: pg,
    schema: 'millrace',
    migrations,
    installExtensions: false,
    extra: { connectionString: url, connectionTimeoutMillis: 10_000, types },
  });
  await orm.initialize().catch((cause: unknown) => Promise.reject(unreachable(url, cause)));
  try {
    return await whileMigrating(orm, async (runner) => {
      const tx = (await runner.connect()) as Queryable;
      await tx.query(
        `SELECT set_config('TimeZone', $1, true), set_config('lock_timeout', '20s', true)`,
        [timeZone],
      );
      const relations = await rowsOf<{ name: string; kind: keyof typeof KIND_NAMES }>(
        tx,
        `SELECT relname AS name, relkind AS kind FROM pg_class
         WHERE relnamespace = 'public'::regnamespace AND relname = ANY($1)`,
        [SCDF_RELATIONS],
      );
      const kinds = new Map(relations.map(({ name, kind }) => [name, KIND_NAMES[kind]]));
      return work(new ScdfDatabase(tx, runner, kinds));
    });
  } catch (cause) {
    if (cause instanceof MillraceError || !errorCode(cause)) throw cause;
    throw new MillraceError('TAKEOVER_FAILED', {
      kind: 'conflict',
      message: `The takeover failed, and nothing was changed: ${describeError(cause)}.`,
      remedy:
        "Stop SCDF, and use a login that owns SCDF's tables and may create schemas in this database.",
      cause,
    });
  } finally {
    await orm.destroy();
  }
}

export class ScdfDatabase {
  /** SCDF before 2.11 has one. */
  private readonly targets: SchemaTarget[];

  constructor(
    readonly tx: Queryable,
    private readonly runner: QueryRunner,
    private readonly relations: Map<string, string>,
  ) {
    this.targets = SCHEMA_TARGETS.filter(({ prefix }) => relations.has(`${prefix}task_execution`));
  }

  get holdsScdf(): boolean {
    return this.relations.has('task_definitions');
  }

  async earlierTakeover(): Promise<Takeover | undefined> {
    return (await this.runner.hasTable('millrace.takeover')) ? findTakeover(this.tx) : undefined;
  }

  /** Keeps writers out, so that what is read is what is taken over. */
  async lock(): Promise<void> {
    const tables = [...this.relations].filter(([, kind]) => kind === 'TABLE');
    await this.tx.query(`LOCK ${tables.map(([name]) => `public.${name}`).join()} IN SHARE MODE`);
  }

  async read(): Promise<ScdfContents> {
    const { tx } = this;
    const [facts] = await rowsOf<ScdfContents>(
      tx,
      `SELECT (SELECT count(*) FROM public.audit_records) AS "auditRecords",
         (SELECT count(*) FROM pg_stat_activity WHERE datname = current_database()
            AND application_name = 'PostgreSQL JDBC Driver') AS "javaSessions",
         rolsuper OR rolcreaterole AS "mayCreateRole"
       FROM pg_roles WHERE rolname = current_user`,
    );
    const [manifests, history]: [ScdfManifest[], HistoryCounts[]] = [[], []];
    for (const target of this.targets) {
      manifests.push(...(await readLastManifests(tx, target)));
      history.push(await countHistory(tx, target));
    }
    return {
      ...(facts as ScdfContents),
      apps: await readApps(tx),
      tasks: await readDefinitions(tx, 'task'),
      streams: await readDefinitions(tx, 'stream'),
      manifests,
      history,
      numbering: await planNumbering(tx, this.targets),
    };
  }

  /** Archives SCDF's tables, and makes Millrace's. `saveCatalog` runs before the history is copied. */
  async replace(numbering: Numbering, saveCatalog: () => Promise<void>): Promise<void> {
    const { tx } = this;
    await tx.query(`CREATE SCHEMA ${ARCHIVE}`);
    for (const [name, kind] of this.relations)
      await tx.query(`ALTER ${kind} public.${name} SET SCHEMA ${ARCHIVE}`);
    await applyMigrations(this.runner);
    await saveCatalog();
    await copyHistory(tx, this.targets, numbering.boot3Offset);
    await continueNumbering(tx, numbering);
    await recordTakeover(tx, numbering.boot3Offset);
    await tx.query(`ANALYZE millrace.execution, millrace.job_instance, millrace.job_execution,
      millrace.step_execution, millrace.task_job, millrace.audit_record`);
  }
}
