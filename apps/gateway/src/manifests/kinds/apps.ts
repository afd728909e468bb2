import { parseAppUri, redactUri, versionOf } from '@millrace/artifacts';
import type { AppVersion } from '@millrace/contracts';
import { RegistryClient } from '@millrace/service';
import {
  Database,
  findAppVersions,
  listApps,
  type Queryable,
  saveAppVersions,
} from '@millrace/store';
import { Injectable } from '@nestjs/common';
import type { z } from 'zod';
import type { Principal, Role } from '../../access/rules.js';
import { FieldError } from '../hiding.js';
import { ALL, briefly, type Kind } from '../kind.js';
import type { AppSchema } from '../schema.js';

type App = z.output<typeof AppSchema>;

const versionIn = ({ version, uri }: App): string => version ?? versionOf(uri);
const isSameApp = (a: App | AppVersion, b: App): boolean => a.type === b.type && a.name === b.name;

export function appId(app: Pick<AppVersion, 'type' | 'name' | 'version'>): string {
  return `${app.type}:${app.name}:${app.version}`;
}

@Injectable()
export class AppKind implements Kind<App> {
  readonly name = 'apps';
  readonly blame = { INVALID_APP_URI: 'uri' };

  constructor(
    private readonly database: Database,
    private readonly registry: RegistryClient,
  ) {}

  roles(action: string): Role[] {
    return action === 'delete' ? ['DESTROY'] : ['CREATE', 'MODIFY'];
  }

  identify(app: App): string {
    return appId({ ...app, version: versionIn(app) });
  }

  async read(): Promise<App[]> {
    const { items } = await listApps(this.database, ALL);
    return items
      .filter(({ version }) => version !== 'built-in')
      .map(({ name, type, uri, version, metadataUri, bootVersion, defaultVersion }) => ({
        name,
        type,
        uri,
        version,
        ...(metadataUri && { metadataUri }),
        ...(bootVersion && { bootVersion }),
        default: defaultVersion,
      }));
  }

  /** The one listed version of an app becomes its default, so that a new version in Git takes effect. */
  complete(app: App, stored: App | undefined, listed: App[]): App {
    const versions = listed.filter((other) => isSameApp(other, app));
    const defaults = versions.filter((other) => other.default ?? versions.length === 1);
    if (versions.length > 1 && defaults.length !== 1)
      throw new FieldError(
        [],
        `${versions.length} versions of ${app.name} are listed, and ${defaults.length} of them are marked as the default.`,
        'Give exactly one "default: true".',
      );
    const isDefault =
      defaults.length > 0 ? (app.default ?? versions.length === 1) : stored?.default;
    return { ...app, version: versionIn(app), default: isDefault ?? false };
  }

  show(app: App): object {
    const { uri, metadataUri } = app;
    return briefly(
      { ...app, uri: redactUri(uri), metadataUri: metadataUri && redactUri(metadataUri) },
      { version: versionOf(uri), default: false },
    );
  }

  async rehearse(tx: Queryable, app: App): Promise<void> {
    const { type, name, uri, metadataUri = null, bootVersion = null } = app;
    for (const each of [uri, metadataUri]) if (each) parseAppUri(each);
    const former = (await findAppVersions(tx, [name])).find(
      (other) => isSameApp(other, app) && other.defaultVersion && other.version !== 'built-in',
    );
    if (former && app.default) await saveAppVersions(tx, [{ ...former, defaultVersion: false }]);
    const version = versionIn(app);
    const defaultVersion = app.default || !former || former.version === version;
    await saveAppVersions(tx, [
      { type, name, version, uri, metadataUri, bootVersion, defaultVersion },
    ]);
  }

  async save(app: App, _: App | undefined, { name: by }: Principal): Promise<void> {
    const { default: isDefault, ...registration } = { ...app, version: versionIn(app), by };
    await this.registry.ask('register-app', { ...registration, force: true });
    if (isDefault) await this.registry.ask('make-default', registration);
  }

  remove({ type, name, version }: App, { name: by }: Principal): Promise<void> {
    return this.registry.ask('unregister-app', { type, name, version, by });
  }
}
