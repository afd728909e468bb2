import { registryLogin } from '@millrace/artifacts';
import { FormData } from 'undici';
import type { AdapterContext } from '../adapters.js';
import { imageOf } from '../docker/options.js';
import type { ContainerSpec } from '../platform.js';
import { Bits } from './bits.js';
import { type Foundation, named, relationTo, type Resource } from './foundation.js';
import { Refusal, unless } from './http.js';
import type { Options } from './options.js';

export interface Droplet {
  guid: string;
  process_types: Record<string, string> | null;
  /** For an image, JSON with its `entrypoint`, `cmd` and `workdir`. */
  execution_metadata: string;
  lifecycle: { type: string };
}

export interface StagedApp {
  guid: string;
  droplet: Droplet;
}

export interface WantedApp {
  name: string;
  labels: Record<string, string>;
  annotations?: Record<string, string>;
  uri: string;
  bits: Bits | undefined;
  options: Options;
}

interface Build extends Resource {
  state: 'STAGING' | 'STAGED' | 'FAILED';
  error: string | null;
  droplet: { guid: string } | null;
}

export type Surroundings = Omit<AdapterContext, 'local'>;

export function bitsOf(
  { artifact }: Pick<ContainerSpec, 'artifact'>,
  { programsDirectory }: Surroundings,
): Bits | undefined {
  return artifact && new Bits(artifact, programsDirectory);
}

/** Makes apps that are ready to run. It goes on from wherever a crash, or another launcher, has got to. */
export class Staging {
  constructor(
    private readonly foundation: Foundation,
    private readonly context: Surroundings,
  ) {}

  async stage(wanted: WantedApp): Promise<StagedApp> {
    const { guid } = (await this.findApp(wanted.name)) ?? (await this.create(wanted));
    const current = await this.dropletOf(guid);
    if (current) return { guid, droplet: current };

    for (const service of wanted.options.services) await this.bind(guid, service);
    const droplet = await this.build(guid, wanted);
    const path = `/v3/apps/${guid}/relationships/current_droplet`;
    await this.foundation.call('PATCH', path, relationTo(droplet));
    return { guid, droplet: await this.foundation.call('GET', `/v3/droplets/${droplet}`) };
  }

  async findApp(name: string): Promise<Resource | undefined> {
    return (await this.foundation.find('apps', named(name)))[0];
  }

  dropletOf(app: string): Promise<Droplet | undefined> {
    const path = `/v3/apps/${app}/droplets/current`;
    return this.foundation.call<Droplet>('GET', path).catch(unless(404));
  }

  async delete(app: string): Promise<void> {
    await this.foundation.complete('DELETE', `/v3/apps/${app}`).catch(unless(404));
  }

  private async create({ name, labels, annotations, bits, options }: WantedApp): Promise<Resource> {
    const { buildpacks = bits?.buildpacks, stack, env } = options;
    const app = {
      name,
      metadata: { labels, annotations },
      environment_variables: env,
      lifecycle: bits
        ? { type: 'buildpack', data: { buildpacks, stack } }
        : { type: 'docker', data: {} },
      relationships: { space: relationTo(await this.foundation.space()) },
    };
    return orRival(this.foundation.call('POST', '/v3/apps', app), () => this.findApp(name));
  }

  private async bind(app: string, name: string): Promise<void> {
    const { foundation } = this;
    const [service] = await foundation.find('service_instances', named(name));
    if (!service) {
      throw new Refusal(
        `The space has no service instance "${name}".`,
        'Create it, or take it out of cloudfoundry.services.',
      );
    }
    const path = '/v3/service_credential_bindings';
    const relationships = { app: relationTo(app), service_instance: relationTo(service.guid) };
    const query = { app_guids: app, service_instance_guids: service.guid };
    await orRival<unknown>(
      foundation.complete('POST', path, { type: 'app', relationships }),
      async () => (await foundation.list(path, query))[0],
    );
  }

  /** Resolves to the droplet's guid. */
  private async build(app: string, wanted: WantedApp): Promise<string> {
    const { foundation } = this;
    const begun = async (): Promise<Build | undefined> =>
      (await foundation.list<Build>('/v3/builds', { app_guids: app, states: 'STAGING,STAGED' }))[0];
    let build = await begun();
    if (!build) {
      const order = { package: { guid: await this.upload(app, wanted) } };
      // An upload takes long enough for another launcher to have staged its own.
      build =
        (await begun()) ??
        (await orRival(foundation.call<Build>('POST', '/v3/builds', order), begun));
    }
    const { droplet, error } = await foundation.waitFor<Build>(
      `/v3/builds/${build.guid}`,
      ({ state }) => state !== 'STAGING',
      wanted.options.stagingTimeoutMs,
    );
    if (droplet) return droplet.guid;
    throw new Refusal(
      `Staging failed: ${error}.`,
      `\`cf logs ${wanted.name} --recent\` shows what the buildpack said.`,
    );
  }

  /** Resolves to the package's guid. */
  private async upload(app: string, { uri, bits }: WantedApp): Promise<string> {
    const { foundation } = this;
    const create = (type: string, data?: object): Promise<Resource> =>
      foundation.call('POST', '/v3/packages', {
        type,
        data,
        relationships: { app: relationTo(app) },
      });
    if (!bits) {
      const image = imageOf(uri);
      const { username, password } = registryLogin(image, this.context.registries) ?? {};
      return (await create('docker', { image, username, password })).guid;
    }
    const { guid } = await create('bits');
    const form = new FormData();
    form.set('resources', '[]');
    form.set('bits', await bits.zip(), 'app.zip');
    await foundation.call('POST', `/v3/packages/${guid}/upload`, form);
    const { state, data } = await foundation.waitFor<{ state: string; data: { error?: string } }>(
      `/v3/packages/${guid}`,
      (found) => ['READY', 'FAILED', 'EXPIRED'].includes(found.state),
    );
    if (state === 'READY') return guid;
    throw new Refusal(`Cloud Foundry could not take the app's file: ${data.error ?? state}.`);
  }
}

/** What was made or, if it was refused because another launcher came first, what that one made. */
export async function orRival<T>(
  making: Promise<T>,
  find: () => Promise<T | undefined>,
): Promise<T> {
  try {
    return await making;
  } catch (error) {
    const rival = error instanceof Refusal && error.status === 422 ? await find() : undefined;
    if (!rival) throw error;
    return rival;
  }
}
