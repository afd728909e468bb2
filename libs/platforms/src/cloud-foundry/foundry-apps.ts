import { setTimeout as sleep } from 'node:timers/promises';
import type { AppObserver, AppPlatform, AppSpec } from '../app-platform.js';
import { entryPoint } from '../entry-point.js';
import { type Foundation, named, relationTo, type Resource } from './foundation.js';
import { Refusal } from './http.js';
import { LogCursor, readLog } from './log-cache.js';
import { type Options, optionsOf } from './options.js';
import { bitsOf, orRival, Staging, type Surroundings } from './staging.js';
import { quoted, startCommand } from './start-command.js';

const INSTANCE_LABEL = 'millrace-instance';

interface Stats {
  resources: { state: string; details?: string | null }[];
}

/** Each instance of a stream's app is an app of its own, which the foundation keeps running. */
export class FoundryApps implements AppPlatform {
  private readonly staging: Staging;
  private readonly deploying = new Map<number, Promise<unknown>>();
  private watched = 0;

  constructor(
    private readonly foundation: Foundation,
    private readonly context: Surroundings,
  ) {
    this.staging = new Staging(foundation, context);
  }

  async run(spec: AppSpec, observer: AppObserver, until: AbortSignal): Promise<void> {
    const options = optionsOf(spec.deployerProperties, spec.isSpring);
    const deployed = this.deploy(spec, options);
    this.deploying.set(spec.instanceId, deployed);
    const { guid, name } = await deployed;
    const { domain } = options;
    const url = domain && `https://${hostOf(spec, options)}.${domain}`;
    const attributes = { app: name, guid, ...(url && { url }) };
    this.watched += 1;
    await this.watch(guid, attributes, options, observer, until).finally(() => (this.watched -= 1));
  }

  async remove(instanceId: number): Promise<void> {
    await this.deploying.get(instanceId)?.catch(() => undefined);
    this.deploying.delete(instanceId);
    for (const { guid } of await this.find(instanceId)) {
      await this.foundation.call('POST', `/v3/apps/${guid}/actions/stop`);
      await this.staging.delete(guid);
    }
  }

  close(): Promise<void> {
    return this.foundation.close();
  }

  private async deploy(spec: AppSpec, options: Options): Promise<Resource> {
    const { foundation } = this;
    const [found] = await this.find(spec.instanceId);
    if (found?.state === 'STARTED') return found;

    const instance = this.labelOf(spec.instanceId);
    const name = `${`${spec.stream}-${spec.label}`.slice(0, 200)}-${instance}`;
    const bits = bitsOf(spec, this.context);
    const labels = { [INSTANCE_LABEL]: instance };
    const { guid, droplet } = await this.staging.stage({ ...spec, name, labels, bits, options });
    const { args, env, secretEnv } = entryPoint(spec, options.style);
    const { line, directory } = startCommand(droplet, { ...options, push: true }, bits);
    const path = `/v3/apps/${guid}`;
    await foundation.call('PATCH', `${path}/environment_variables`, {
      var: { ...env, ...secretEnv },
    });
    const web = await foundation.call('GET', `${path}/processes/web`);
    const { healthCheck: type, healthEndpoint: endpoint } = options;
    await foundation.call('PATCH', `/v3/processes/${web.guid}`, {
      command: `${directory ? `cd ${quoted(directory)}; ` : ''}set -- ${args.map(quoted).join(' ')}; ${line}`,
      health_check: {
        type,
        data: {
          timeout: Math.ceil(options.healthTimeoutMs / 1000),
          ...(type === 'http' && { endpoint }),
        },
      },
    });
    await foundation.call('POST', `/v3/processes/${web.guid}/actions/scale`, {
      instances: 1,
      memory_in_mb: options.memory,
      disk_in_mb: options.disk,
    });
    if (options.domain) await this.route(guid, hostOf(spec, options), options.domain);
    return foundation.call('POST', `${path}/actions/start`);
  }

  /** The instances of an app share the route, and it stays for the next release. */
  private async route(app: string, host: string, domainName: string): Promise<void> {
    const { foundation } = this;
    const [domain] = await foundation.list('/v3/domains', named(domainName));
    if (!domain) throw new Refusal(`Cloud Foundry has no domain ${domainName}.`);
    const space = relationTo(await foundation.space());
    const relationships = { space, domain: relationTo(domain.guid) };
    const { guid } = await orRival(
      foundation.call('POST', '/v3/routes', { host, relationships }),
      async () => (await foundation.find('routes', { hosts: host, domain_guids: domain.guid }))[0],
    );
    const destinations = [{ app: { guid: app } }];
    await foundation.call('POST', `/v3/routes/${guid}/destinations`, { destinations });
  }

  private async watch(
    app: string,
    attributes: Record<string, string>,
    { startupTimeoutMs }: Options,
    observer: AppObserver,
    until: AbortSignal,
  ): Promise<void> {
    const { foundation } = this;
    // A position is in microseconds, as nanoseconds do not fit in a number.
    const after = BigInt(observer.position) * 1000n + 999n;
    const cursor = new LogCursor('APP/PROC/WEB', after, (line, time) =>
      observer.output(`${line.toString()}\n`, Number(time / 1000n)),
    );
    let [last, since, crashes, nextLookAt] = ['', Date.now(), 0, 0];
    while (!until.aborted) {
      // An outage of the log says nothing about the app.
      await readLog(foundation, app, [cursor]).catch(() => undefined);
      const stats = Date.now() >= nextLookAt && (await this.statsOf(app));
      if (stats) {
        nextLookAt = Date.now() + foundation.rateLimit.pollSpacingMs * this.watched * 2;
        const { state = 'DOWN', details } = stats.resources[0] ?? {};
        const hasChanged = state !== last;
        if (hasChanged) [last, since] = [state, Date.now()];
        const says = `Cloud Foundry reports the app as ${state}${details ? `: ${details}` : ''}.`;
        if (state === 'RUNNING') {
          if (hasChanged) observer.up(attributes);
        } else if (state === 'CRASHED') observer.down(says, hasChanged ? ++crashes : crashes);
        else if (details || Date.now() > since + startupTimeoutMs) observer.down(says, crashes);
      }
      await sleep(foundation.pollMs, null, { signal: until }).catch(() => undefined);
    }
  }

  /** Undefined during an outage, which says nothing about the app either. */
  private statsOf(app: string): Promise<Stats | undefined> {
    return this.foundation
      .call<Stats>('GET', `/v3/apps/${app}/processes/web/stats`)
      .catch((error: unknown) => {
        if (error instanceof Refusal) throw error;
        return undefined;
      });
  }

  private find(instanceId: number): Promise<(Resource & { state: string })[]> {
    const label_selector = `${INSTANCE_LABEL}=${this.labelOf(instanceId)}`;
    return this.foundation.find('apps', { label_selector });
  }

  private labelOf(instanceId: number): string {
    return `${this.context.installationId.slice(0, 8)}-${instanceId}`;
  }
}

function hostOf({ stream, label }: AppSpec, { host }: Options): string {
  return host ?? `${stream}-${label}`.toLowerCase();
}
