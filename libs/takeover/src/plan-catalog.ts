import { parseAppUri } from '@millrace/artifacts';
import { APP_TYPES, type AppVersion, describeError, MillraceError } from '@millrace/contracts';
import { parseStream, parseTask, type TaskDefinition } from '@millrace/dsl';
import { checkSavedProperties, definitionRows } from '@millrace/launch';
import type {
  ScdfApp,
  ScdfContents,
  ScdfDefinition,
  StoredDefinition,
  StreamContent,
} from '@millrace/store';
import { carriedProperties } from './carried-properties.js';

const LOST = 'its large object is missing, or belongs to another role';

type Definition = Omit<StoredDefinition, 'revision'>;

/** SCDF's registrations and definitions in Millrace's form. A row that does not fit is a problem of its own. */
export class CatalogPlan {
  readonly apps: AppVersion[] = [];
  readonly definitions: Definition[] = [];
  readonly streams: StreamContent[] = [];
  readonly problems: string[] = [];
  private readonly defaults = new Map<string, AppVersion>();
  private readonly manifests: Map<string, string | null>;

  constructor({ apps, tasks, streams, manifests }: ScdfContents) {
    this.manifests = new Map(manifests.map((m) => [`${m.generation}:${m.taskName}`, m.json]));
    this.addApps(apps);
    this.addTasks(tasks);
    for (const { name, dsl, description } of streams) {
      this.attempt(`The stream ${name} is left out`, () => {
        if (dsl === null) throw new Error(LOST);
        parseStream(name, dsl);
        this.streams.push({ name, dsl, description });
      });
    }
  }

  // SCDF's table allows repeats, and several defaults. The newest row comes first, and wins.
  private addApps(apps: ScdfApp[]): void {
    const seen = new Map<string, AppVersion>();
    for (const { name, version, uri, metadataUri, ...row } of apps) {
      const type = APP_TYPES[row.type] ?? 'app';
      const id = `${type}:${name}:${version}`;
      this.attempt(`The app ${id} is left out`, () => {
        if (uri === null) throw new Error(LOST);
        parseAppUri(uri);
        const bootVersion = row.bootVersion ? (row.bootVersion.endsWith('3') ? '3' : '2') : null;
        const app: AppVersion = seen.get(id) ?? {
          ...{ type, name, version, uri, metadataUri, bootVersion },
          defaultVersion: false,
        };
        seen.set(id, app);
        if (row.defaultVersion && !this.defaults.has(`${type}:${name}`))
          this.defaults.set(`${type}:${name}`, Object.assign(app, { defaultVersion: true }));
        if (app.uri !== uri) throw new Error('a newer row registers that version with another URI');
        if (row.metadataIsLost) this.problems.push(`The app ${id} loses its metadata: ${LOST}.`);
      });
    }
    this.apps.push(...seen.values());
  }

  // A step's name begins with its parent's, so with the shortest first, the parent claims it.
  private addTasks(tasks: ScdfDefinition[]): void {
    const claimed = new Set<string>();
    for (const { name, dsl, description } of tasks.toSorted(
      (a, b) => a.name.length - b.name.length,
    )) {
      if (claimed.has(name)) continue;
      this.attempt(`The task ${name} is left out`, () => {
        if (dsl === null) throw new Error(LOST);
        const parsed = parseTask(name, dsl);
        const properties = this.savedProperties(parsed);
        const rows = definitionRows({ name, dsl, description, properties }, parsed);
        const taken = rows.find((row) => claimed.has(row.name));
        if (taken) throw new Error(`its step ${taken.name} has the name of another task`);
        for (const row of rows) claimed.add(row.name);
        if (parsed.composed) claimed.add(`${name}-$END`);
        this.definitions.push(...rows);
        this.checkRegistered(rows);
      });
    }
  }

  /** SCDF looks for the last launch only in the schema target of the app's default version. */
  private savedProperties({ name, composed, apps }: TaskDefinition): Record<string, string> {
    const isBoot3 = !composed && this.defaults.get(`task:${apps[0]?.name}`)?.bootVersion === '3';
    const manifest = this.manifests.get(`${isBoot3 ? 'boot3' : 'boot2'}:${name}`);
    const saved: Record<string, string> = {};
    if (manifest === undefined) return saved;
    this.attempt(`The last launch of ${name} cannot be read, so no property is saved`, () => {
      if (manifest === null) throw new Error(LOST);
      for (const [key, value] of Object.entries(carriedProperties(manifest))) {
        this.attempt(`The property ${key} of ${name} is left out`, () => {
          checkSavedProperties({ [key]: value });
          saved[key] = value;
        });
      }
    });
    return saved;
  }

  private checkRegistered(rows: Definition[]): void {
    for (const { name, appName } of rows) {
      if (appName !== null && !this.defaults.has(`task:${appName}`))
        this.problems.push(
          `The task ${name} runs the app ${appName}, which has no default version.`,
        );
    }
  }

  private attempt(otherwise: string, work: () => void): void {
    try {
      work();
    } catch (error) {
      // Only the first line, because an error in a definition goes on to quote it, secrets and all.
      const text = error instanceof MillraceError ? error.message : describeError(error);
      this.problems.push(`${otherwise}: ${text.split('\n')[0]?.replace(/\.$/, '')}.`);
    }
  }
}
