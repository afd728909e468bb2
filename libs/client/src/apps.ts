import type {
  AppFilter,
  AppId,
  AppRegistration,
  AppResource,
  DetailedAppResource,
} from '@millrace/contracts';
import { type Connection, path } from './connection.js';

function appPath({ type, name, version }: AppId): string {
  return path`/apps/${type}/${name}` + (version ? path`/${version}` : '');
}

export class AppsApi {
  constructor(private readonly connection: Connection) {}

  /** One item for each version. */
  list(filter: AppFilter = {}): Promise<AppResource[]> {
    return this.connection.all('/apps', filter);
  }

  info(id: AppId, options: { exhaustive?: boolean } = {}): Promise<DetailedAppResource> {
    return this.connection.json('GET', appPath(id), { query: options });
  }

  register({ uri, metadataUri, bootVersion, force, ...id }: AppRegistration): Promise<void> {
    return this.connection.json('POST', appPath(id), {
      body: { uri, 'metadata-uri': metadataUri, bootVersion, force },
    });
  }

  /** Registers the apps of a properties file, given as text or as a URI that the server reads. */
  async import(
    source: ({ apps: string } | { uri: string }) & { force?: boolean },
  ): Promise<AppResource[]> {
    return (await this.connection.page<AppResource>('POST', '/apps', { body: source })).items;
  }

  makeDefault(id: Required<AppId>): Promise<void> {
    return this.connection.json('PUT', appPath(id));
  }

  unregister(id: AppId): Promise<void> {
    return this.connection.json('DELETE', appPath(id));
  }

  unregisterAll(): Promise<void> {
    return this.connection.json('DELETE', '/apps');
  }
}
