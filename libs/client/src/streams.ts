import {
  type AppStatusResource,
  MillraceError,
  type StreamAppResource,
  type StreamDefinitionResource,
  type StreamDeploymentResource,
  type StreamPlatformResource,
  type StreamReleaseResource,
  type StreamStatusResource,
  type ValidationResource,
} from '@millrace/contracts';
import { type Connection, path } from './connection.js';

/** `app.<label>.<key>`, `deployer.<label>.<key>` and `version.<label>`. */
export type StreamProperties = Record<string, string>;

export interface NewStream {
  name: string;
  definition: string;
  description?: string;
  deploy?: boolean;
  /** Only with `deploy`. */
  properties?: StreamProperties;
}

export interface StreamUpdate {
  /** Laid over those that the stream has. */
  properties?: StreamProperties;
  /** Restarts apps even if nothing about them changes: those in `appNames`, or all. */
  force?: boolean;
  appNames?: string[];
}

/** An empty or dotted name would turn the path of one stream into that of all of them. */
function streamPath(collection: string, name: string): string {
  if (!/^\.*$/.test(name)) return `/streams/${collection}${path`/${name}`}`;
  throw new MillraceError('INVALID_STREAM_NAME', {
    kind: 'invalid',
    message: `"${name}" is not a stream's name.`,
  });
}

/** Deploying, updating, scaling and rolling back resolve when they are accepted: see `wait`. */
export class StreamsApi {
  constructor(private readonly connection: Connection) {}

  list(filter: { search?: string } = {}): Promise<StreamDefinitionResource[]> {
    return this.connection.all('/streams/definitions', filter);
  }

  async get(name: string): Promise<StreamDefinitionResource> {
    return this.connection.json('GET', streamPath('definitions', name));
  }

  create({ properties, ...stream }: NewStream): Promise<StreamDefinitionResource> {
    return this.connection.json('POST', '/streams/definitions', {
      body: { ...properties, ...stream },
    });
  }

  /**
   * Changes a definition; what is left out stays. A deployed stream gets a new release, in which
   * `properties` replaces all that it had, and only the apps that differ restart.
   */
  async redefine({
    name,
    ...change
  }: Partial<Omit<NewStream, 'deploy'>> & { name: string }): Promise<StreamDefinitionResource> {
    return this.connection.json('PUT', streamPath('definitions', name), { body: change });
  }

  /** The stream and those that tap it. */
  async related(
    name: string,
    options: { nested?: boolean } = {},
  ): Promise<StreamDefinitionResource[]> {
    return this.connection.all(`${streamPath('definitions', name)}/related`, options);
  }

  async apps(name: string): Promise<StreamAppResource[]> {
    return this.connection.json('GET', `${streamPath('definitions', name)}/applications`);
  }

  async validate(name: string): Promise<ValidationResource> {
    return this.connection.json('GET', streamPath('validation', name));
  }

  async destroy(name: string): Promise<void> {
    return this.connection.json('DELETE', streamPath('definitions', name));
  }

  destroyAll(): Promise<void> {
    return this.connection.json('DELETE', '/streams/definitions');
  }

  async deploy(name: string, properties: StreamProperties = {}): Promise<void> {
    return this.connection.json('POST', streamPath('deployments', name), { body: properties });
  }

  /** With `reuse`, an undeployed stream shows the properties of its last release. */
  async deployment(name: string, { reuse = false } = {}): Promise<StreamDeploymentResource> {
    const query = { 'reuse-deployment-properties': reuse };
    return this.connection.json('GET', streamPath('deployments', name), { query });
  }

  /** Answers once every app has started or failed, or when the seconds are over. */
  async wait(name: string, seconds = 120): Promise<StreamDeploymentResource> {
    const query = { wait: seconds };
    return this.connection.json('GET', streamPath('deployments', name), { query });
  }

  async undeploy(name: string): Promise<void> {
    return this.connection.json('DELETE', streamPath('deployments', name));
  }

  undeployAll(): Promise<void> {
    return this.connection.json('DELETE', '/streams/deployments');
  }

  async update(name: string, { properties, ...rest }: StreamUpdate): Promise<void> {
    const body = { updateProperties: properties, ...rest };
    return this.connection.json('POST', streamPath('deployments/update', name), { body });
  }

  /** Version 0 is the release before the current one. */
  async rollBack(name: string, version = 0): Promise<void> {
    return this.connection.json('POST', `${streamPath('deployments/rollback', name)}/${version}`);
  }

  async scale(
    name: string,
    app: string,
    count: number,
    properties: StreamProperties = {},
  ): Promise<void> {
    const target = streamPath('deployments/scale', name) + path`/${app}/instances/${count}`;
    return this.connection.json('POST', target, { body: properties });
  }

  /** The newest release comes first. */
  async history(name: string): Promise<StreamReleaseResource[]> {
    return this.connection.json('GET', streamPath('deployments/history', name));
  }

  /** YAML. Version 0 is the latest. */
  async manifest(name: string, version = 0): Promise<string> {
    return this.connection.json('GET', `${streamPath('deployments/manifest', name)}/${version}`);
  }

  /** The text of each app, under `<stream>.<label>`. */
  async logs(name: string, app?: string): Promise<Record<string, string>> {
    const target = streamPath('logs', name) + (app ? path`/${app}` : '');
    return (await this.connection.json<{ logs: Record<string, string> }>('GET', target)).logs;
  }

  platforms(): Promise<StreamPlatformResource[]> {
    return this.connection.json('GET', '/streams/deployments/platform/list');
  }

  /** Without names, of every deployed stream. */
  status(names?: string[]): Promise<StreamStatusResource[]> {
    return this.connection.all('/runtime/streams', { names });
  }

  runtimeApps(): Promise<AppStatusResource[]> {
    return this.connection.all('/runtime/apps');
  }

  /** Reads an actuator endpoint of a jar or, given a body, posts to it. */
  async actuator(
    { appId, instanceId, endpoint }: { appId: string; instanceId: string; endpoint: string },
    body?: object,
  ): Promise<string> {
    const target = path`/runtime/apps/${appId}/instances/${instanceId}/actuator`;
    const { bytes } = await (body
      ? this.connection.send('POST', target, { body: { endpoint, body } })
      : this.connection.send('GET', target, { query: { endpoint } }));
    return new TextDecoder().decode(bytes);
  }
}
