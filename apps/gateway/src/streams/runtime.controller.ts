import { hostname } from 'node:os';
import {
  type AppStatusResource,
  describeError,
  type HalPage,
  type InstanceStatusResource,
  MillraceError,
  type StreamStatusResource,
} from '@millrace/contracts';
import { Text } from '@millrace/contracts/schemas';
import { Database, findInstances, findStreams, isRunnerAtWork } from '@millrace/store';
import { Body, Controller, Get, Headers, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { Requires } from '../access/rules.js';
import { Input, listOf, paging } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { RELAYED } from '../http/server.js';
import { appStatuses } from './resources.js';

const RELAY_TIMEOUT_MS = 30_000;

const Paging = z.object(paging);
const OfStreams = Paging.extend({ names: listOf(Text).optional() });
const OfApp = z.object({ appId: Text });
const OfInstance = OfApp.extend({ instanceId: Text });
const Actuating = OfInstance.extend({
  endpoint: Text.regex(/^\/?\w[\w.-]*(\/\w[\w.-]*)*$/, 'expected a path such as "health"'),
  body: z.unknown().optional(),
});

@Controller('runtime')
export class RuntimeController {
  constructor(private readonly database: Database) {}

  @Get(['streams', 'streams/:names'])
  @Requires('VIEW')
  async streams(
    @Input(OfStreams) input: z.output<typeof OfStreams>,
    @Linker() hal: Hal,
  ): Promise<HalPage<StreamStatusResource>> {
    const [found, apps] = await Promise.all([
      findStreams(this.database.pool, input.names),
      this.statuses(input.names),
    ]);
    const streams = found.filter(({ version }) => input.names || version !== null);
    return hal.page('streamStatusResourceList', pageOf(streams, input), input, (stream) => {
      const own = apps
        .filter(({ streamName }) => streamName === stream.name)
        .map((app) => linkedApp(app, hal));
      const status = {
        name: stream.name,
        version: stream.version?.toString() ?? null,
        applications: own.length > 0 ? { _embedded: { appStatusResourceList: own } } : {},
      };
      return hal.withSelf(status, 'runtime', 'streams', stream.name);
    });
  }

  @Get('apps')
  @Requires('VIEW')
  async apps(
    @Input(Paging) input: z.output<typeof Paging>,
    @Linker() hal: Hal,
  ): Promise<HalPage<AppStatusResource>> {
    return hal.page('appStatusResourceList', pageOf(await this.statuses(), input), input, (app) =>
      linkedApp(app, hal),
    );
  }

  @Get('apps/:appId')
  @Requires('VIEW')
  async app(
    @Input(OfApp) { appId }: z.output<typeof OfApp>,
    @Linker() hal: Hal,
  ): Promise<AppStatusResource> {
    return linkedApp(await this.findApp(appId), hal);
  }

  @Get('apps/:appId/instances')
  @Requires('VIEW')
  async instances(
    @Input(OfApp) input: z.output<typeof OfApp>,
    @Linker() hal: Hal,
  ): Promise<HalPage<InstanceStatusResource>> {
    const all = (await this.app(input, hal)).instances._embedded.appInstanceStatusResourceList;
    return hal.whole('appInstanceStatusResourceList', all, (instance) => instance);
  }

  @Get('apps/:appId/instances/:instanceId')
  @Requires('VIEW')
  async instance(
    @Input(OfInstance) input: z.output<typeof OfInstance>,
    @Linker() hal: Hal,
  ): Promise<InstanceStatusResource> {
    return linkedInstance(input.appId, await this.findInstance(input), hal);
  }

  @Get('apps/:appId/instances/:instanceId/actuator')
  @Requires('VIEW')
  async readActuator(
    @Input(Actuating) input: z.output<typeof Actuating>,
    @Res({ passthrough: true }) reply: FastifyReply,
  ): Promise<string> {
    const answer = await this.relay(input, actuatorPath(input.endpoint), { method: 'GET' });
    void reply.status(answer.status);
    return answer.text();
  }

  @Post('apps/:appId/instances/:instanceId/actuator')
  @Requires('CREATE')
  async writeActuator(
    @Input(Actuating) input: z.output<typeof Actuating>,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const answer = await this.relay(input, actuatorPath(input.endpoint), posting(input.body));
    // Actuators answer in JSON, and SCDF's client fails on a body that is labelled otherwise.
    await reply
      .status(answer.ok ? 201 : answer.status)
      .type('application/json')
      .send(await answer.text());
  }

  /** Of the caller's headers only the content type is passed on, since others hold its token. */
  @Post(RELAYED)
  @Requires('CREATE')
  async post(
    @Input(OfInstance) input: z.output<typeof OfInstance>,
    @Body('bytes') body: Buffer<ArrayBuffer> | undefined,
    @Headers('content-type') contentType: string | undefined,
    @Res() reply: FastifyReply,
  ): Promise<void> {
    const headers = { 'Content-Type': contentType ?? 'application/octet-stream' };
    const answer = await this.relay(input, '/', { method: 'POST', headers, body });
    await reply.status(answer.status).send(await answer.text());
  }

  private async relay(
    to: z.output<typeof OfInstance>,
    path: string,
    request: RequestInit,
  ): Promise<Response> {
    const { attributes, state } = await this.findInstance(to);
    const isBuiltInActuator = attributes.kind === 'built-in' && path !== '/';
    const { url, host } = attributes;
    if (!url || isBuiltInActuator || host !== hostname() || state !== 'deployed') {
      throw new MillraceError('APP_NOT_REACHABLE', {
        kind: 'conflict',
        message: `${to.instanceId} does not serve ${path} on the gateway's machine.`,
        remedy: 'See its state and address with "millrace runtime apps". Only jars have actuators.',
      });
    }
    const signal = AbortSignal.timeout(RELAY_TIMEOUT_MS);
    return fetch(url + path, { ...request, signal, redirect: 'manual' }).catch((error: Error) => {
      const message = `${to.instanceId} does not answer: ${describeError(error.cause ?? error)}.`;
      throw new MillraceError('APP_NOT_REACHABLE', { kind: 'unavailable', message });
    });
  }

  private async findApp(appId: string): Promise<AppStatusResource> {
    const apps = await this.statuses(appId.split('.', 1));
    return apps.find(({ deploymentId }) => deploymentId === appId) ?? notRunning('APP', appId);
  }

  private async findInstance({
    appId,
    instanceId: id,
  }: z.output<typeof OfInstance>): Promise<InstanceStatusResource> {
    const all = (await this.findApp(appId)).instances._embedded.appInstanceStatusResourceList;
    const found = all.find(({ instanceId, guid }) => id === instanceId || id === guid);
    return found ?? notRunning('APP_INSTANCE', id);
  }

  private async statuses(streams?: string[]): Promise<AppStatusResource[]> {
    const { pool } = this.database;
    return appStatuses(
      ...(await Promise.all([findInstances(pool, streams), isRunnerAtWork(pool)])),
    );
  }
}

function linkedApp(app: AppStatusResource, hal: Hal): AppStatusResource {
  const appInstanceStatusResourceList = app.instances._embedded.appInstanceStatusResourceList.map(
    (instance) => linkedInstance(app.deploymentId, instance, hal),
  );
  const instances = { _embedded: { appInstanceStatusResourceList } };
  return hal.withSelf({ ...app, instances }, 'runtime', 'apps', app.deploymentId);
}

function linkedInstance(
  appId: string,
  instance: InstanceStatusResource,
  hal: Hal,
): InstanceStatusResource {
  return hal.withSelf(instance, 'runtime', 'apps', appId, 'instances', instance.instanceId);
}

function actuatorPath(endpoint: string): string {
  return `/actuator/${endpoint.replace(/^\/?(actuator\/)?/, '')}`;
}

function posting(body: unknown): RequestInit {
  const headers = { 'Content-Type': 'application/json' };
  return { method: 'POST', headers, body: JSON.stringify(body ?? {}) };
}

function pageOf<Item>(
  all: Item[],
  { page, size }: z.output<typeof Paging>,
): { items: Item[]; total: number } {
  return { items: all.slice(page * size, (page + 1) * size), total: all.length };
}

function notRunning(what: 'APP' | 'APP_INSTANCE', id: string): never {
  throw new MillraceError(`NO_SUCH_${what}`, {
    kind: 'not-found',
    message: `Nothing is deployed as ${id}.`,
    remedy: 'See what is deployed with "millrace runtime apps".',
  });
}
