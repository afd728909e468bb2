import {
  parseAppUri,
  parseImportFile,
  readImportSource,
  redactUri,
  sameButForVersion,
  versionOf,
} from '@millrace/artifacts';
import {
  type AppId,
  type AppResource,
  type AppVersion,
  type AuditAction,
  type AuditEntry,
  type DetailedAppResource,
  MillraceError,
  type Page,
  type RegistryRequest,
} from '@millrace/contracts';
import { noSuchApp } from '@millrace/launch';
import { Resources } from '@millrace/service';
import {
  changeCatalog,
  findAppsInStreams,
  findAppVersions,
  listApps,
  type Queryable,
  recordAudit,
  removeAppVersions,
  saveAppVersions,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import { alreadyRegistered, builtIn, differentProgram, inUse } from './app-errors.js';

const LONGEST_NAME = 255;
const UNVERSIONED = 'latest';

type NewVersion = Omit<AppVersion, 'defaultVersion'>;

@Injectable()
export class Apps {
  constructor(private readonly resources: Resources) {}

  async list(request: RegistryRequest<'list-apps'>): Promise<Page<AppResource>> {
    const { database } = this.resources;
    const { items, total } = await listApps(database, request);
    if (!request.defaultVersion) return { items: items.map(appResource), total };
    const all = await findAppVersions(
      database.pool,
      items.map(({ name }) => name),
    );
    const versions = (app: AppVersion): string[] =>
      versionsOf(app, all).map(({ version }) => version);
    return { items: items.map((app) => ({ ...appResource(app), versions: versions(app) })), total };
  }

  async describe({
    exhaustive,
    ...id
  }: RegistryRequest<'describe-app'>): Promise<DetailedAppResource> {
    const app = await findApp(this.resources.database.pool, id);
    const options = await this.resources.artifacts.options(app, { exhaustive });
    return {
      ...appResource(app),
      options,
      shortDescription: null,
      inboundPortNames: [],
      outboundPortNames: [],
      optionGroups: {},
    };
  }

  async register({ by, force = false, ...given }: RegistryRequest<'register-app'>): Promise<void> {
    const app = checked({
      ...given,
      version: given.version ?? versionOf(given.uri),
      metadataUri: given.metadataUri ?? null,
      bootVersion: given.bootVersion ?? null,
    });
    await this.save([app], by, (existing, current) => {
      if (force) return true;
      if (existing) throw alreadyRegistered(existing);
      const isAnotherProgram =
        current &&
        ![versionOf(current.uri), versionOf(app.uri)].includes(UNVERSIONED) &&
        !sameButForVersion(current.uri, app.uri);
      if (isAnotherProgram && !given.version) throw differentProgram(current, app);
      return true;
    });
  }

  async import({ uri, apps, force, by }: RegistryRequest<'import-apps'>): Promise<AppResource[]> {
    const text = uri ? await readImportSource(uri) : (apps ?? '');
    const saved = await this.save(
      parseImportFile(text).map(checked),
      by,
      (existing) => force || !existing,
    );
    const order = ({ type, name, version }: AppVersion): string => `${type} ${name} ${version}`;
    return saved.sort((a, b) => order(a).localeCompare(order(b))).map(appResource);
  }

  async makeDefault({ by, ...id }: RegistryRequest<'make-default'>): Promise<void> {
    await changeCatalog(this.resources.database, async (tx) => {
      const chosen = await findApp(tx, id);
      if (chosen.defaultVersion) return;
      const former = versionsOf(id, await findAppVersions(tx, [id.name])).filter(
        (app) => app.defaultVersion,
      );
      await saveAppVersions(
        tx,
        former.map((app) => ({ ...app, defaultVersion: false })),
      );
      await saveAppVersions(tx, [{ ...chosen, defaultVersion: true }]);
      await recordAudit(tx, [auditEntry('UPDATE', chosen, by)]);
    });
  }

  async unregister(id: AppId | 'all', by: string | null): Promise<void> {
    await changeCatalog(this.resources.database, async (tx) => {
      const removed = await removeAppVersions(tx, id === 'all' ? id : await findApp(tx, id));
      if (id !== 'all' && removed.length === 0) throw builtIn(id);
      const used = await findAppsInStreams(tx);
      const streamsOf = (app: AppVersion): string[] =>
        used.filter((use) => versionKey(use) === versionKey(app)).map(({ stream }) => stream);
      const kept = removed.filter((app) => streamsOf(app).length > 0);
      if (id !== 'all' && kept[0]) throw inUse(id, streamsOf(kept[0]));
      await saveAppVersions(tx, kept);
      await recordAudit(
        tx,
        removed.filter((app) => !kept.includes(app)).map((app) => auditEntry('DELETE', app, by)),
      );
    });
  }

  /** Stores those that `accepts` lets through. A version becomes the default when there is none. */
  private async save(
    apps: NewVersion[],
    by: string | null,
    accepts: (existing: AppVersion | undefined, currentDefault: AppVersion | undefined) => boolean,
  ): Promise<AppVersion[]> {
    const { database, artifacts } = this.resources;
    const replacedUris: string[] = [];
    const saved = await changeCatalog(database, async (tx) => {
      const known = new Map<string, AppVersion>();
      const defaults = new Map<string, AppVersion>();
      const remember = (app: AppVersion): void => {
        known.set(versionKey(app), app);
        if (app.defaultVersion) defaults.set(`${app.type}:${app.name}`, app);
      };
      (
        await findAppVersions(
          tx,
          apps.map(({ name }) => name),
        )
      )
        .filter((app) => !isBuiltIn(app))
        .forEach(remember);

      const accepted = new Map<string, AppVersion>();
      const audit: AuditEntry[] = [];
      for (const app of apps) {
        const key = versionKey(app);
        const [existing, current] = [known.get(key), defaults.get(`${app.type}:${app.name}`)];
        if (!accepts(existing, current)) continue;
        const version = { ...app, defaultVersion: !current || current === existing };
        remember(version);
        accepted.set(key, version);
        audit.push(auditEntry(existing ? 'UPDATE' : 'CREATE', version, by));
        if (existing) replacedUris.push(app.uri, ...(app.metadataUri ? [app.metadataUri] : []));
      }
      await Promise.all([saveAppVersions(tx, [...accepted.values()]), recordAudit(tx, audit)]);
      return [...accepted.values()];
    });
    for (const uri of replacedUris) await artifacts.evict(uri);
    return saved;
  }
}

function versionsOf({ type, name }: AppId, all: AppVersion[]): AppVersion[] {
  return all.filter((app) => app.type === type && app.name === name);
}

async function findApp(db: Queryable, id: AppId): Promise<AppVersion> {
  const versions = versionsOf(id, await findAppVersions(db, [id.name]));
  const found = versions.find((app) =>
    id.version ? app.version === id.version : app.defaultVersion,
  );
  if (!found) throw noSuchApp(id);
  return found;
}

function versionKey({ type, name, version }: Record<'type' | 'name' | 'version', string>): string {
  return `${type}:${name}:${version}`;
}

function isBuiltIn({ version, uri }: AppVersion): boolean {
  return version === 'built-in' && uri.startsWith('builtin:');
}

function checked(app: NewVersion): NewVersion {
  for (const [what, text] of [
    ['name', app.name],
    ['version', app.version],
  ] as const) {
    if (text.trim() && text.length <= LONGEST_NAME && !/[:\p{Cc}]/u.test(text)) continue;
    throw new MillraceError('INVALID_APPLICATION_NAME', {
      kind: 'invalid',
      message: `The app ${what} ${JSON.stringify(text.slice(0, 60))} is not allowed.`,
      remedy: `Use 1 to ${LONGEST_NAME} characters, with no ":".`,
    });
  }
  parseAppUri(app.uri);
  if (app.metadataUri) parseAppUri(app.metadataUri);
  return app;
}

function appResource({ metadataUri, ...app }: AppVersion): AppResource {
  return {
    ...app,
    uri: redactUri(app.uri),
    bootVersion: app.bootVersion ?? '2',
    versions: null,
    label: null,
  };
}

function auditEntry(action: AuditAction, app: AppVersion, by: string | null): AuditEntry {
  const data = JSON.stringify({ type: app.type, version: app.version, uri: redactUri(app.uri) });
  return { operation: 'APP_REGISTRATION', action, subject: app.name, data, createdBy: by };
}
