import type {
  StreamDeploymentResource,
  StreamPlatformResource,
  StreamReleaseResource,
} from '@millrace/contracts';
import { Properties, Text } from '@millrace/contracts/schemas';
import { appLabel, parseStream } from '@millrace/dsl';
import { Resources } from '@millrace/service';
import {
  Database,
  findReleases,
  readStreamLogs,
  type StoredRelease,
  type StoredStream,
} from '@millrace/store';
import { Body, Controller, Delete, Get, Header, Post, Res } from '@nestjs/common';
import type { FastifyReply } from 'fastify';
import { z } from 'zod';
import { type Principal, Requires, Who } from '../access/rules.js';
import { Closing } from '../http/closing.js';
import { Flag, Id, Input, listOf, Wait } from '../http/input.js';
import { Hal, Linker } from '../http/links.js';
import { findStream, invalidDeployment, noSuchStreamApp } from './errors.js';
import { Named, propertiesIn, Selected } from './parameters.js';
import { streamPlatforms } from './placement.js';
import { deploymentResource, manifestOf, releaseResource } from './resources.js';
import { chooseRelease, Streams } from './streams.js';
import { StreamWatch } from './watch.js';

const Reading = Named.extend({ wait: Wait, 'reuse-deployment-properties': Flag.default(false) });
const Versioned = Named.extend({ version: Id });
const Scaling = Named.extend({ app: Text, count: Id });
const OfApp = Named.extend({ app: Text.optional() });
const Updating = Named.extend({
  updateProperties: Properties.default({}),
  force: Flag.default(false),
  appNames: listOf(Text).default([]),
});

@Controller('streams')
export class StreamDeploymentsController {
  constructor(
    private readonly database: Database,
    private readonly streams: Streams,
    private readonly watch: StreamWatch,
    private readonly closing: Closing,
    private readonly resources: Resources,
  ) {}

  @Get('deployments/:name')
  @Requires('VIEW')
  async get(
    @Input(Reading) { name, wait, ...flags }: z.output<typeof Reading>,
    @Res({ passthrough: true }) reply: FastifyReply,
    @Linker() hal: Hal,
  ): Promise<StreamDeploymentResource> {
    await this.watch.untilSettled(name, wait * 1000, this.closing.of(reply));
    const [stream, [latest]] = await this.read(name);
    const isShown = stream.version !== null || flags['reuse-deployment-properties'];
    const deployment = deploymentResource(stream, isShown ? latest : undefined);
    return hal.withSelf(deployment, 'streams', 'deployments', name);
  }

  @Post('deployments/:name')
  @Requires('MODIFY')
  deploy(
    @Input(Named) { name }: z.output<typeof Named>,
    @Body() body: unknown,
    @Who() who: Principal,
  ): Promise<void> {
    return this.streams.deploy(name, propertiesIn(body), who.name);
  }

  @Delete(['deployments', 'deployments/:name'])
  @Requires('DEPLOY')
  undeploy(
    @Input(Selected) { name }: z.output<typeof Selected>,
    @Who() who: Principal,
  ): Promise<void> {
    return this.streams.undeploy(name, who.name);
  }

  @Post('deployments/update/:name')
  @Requires('MODIFY')
  update(
    @Input(Updating) { name, updateProperties, force, appNames }: z.output<typeof Updating>,
    @Who() who: Principal,
  ): Promise<void> {
    const labels = appNames.filter(Boolean);
    if (labels.length > 0 && !force)
      throw invalidDeployment('appNames names the apps to restart by force.', 'Add --force.');
    const update = { properties: updateProperties, force: force ? labels : undefined };
    return this.streams.update(name, update, who.name);
  }

  @Post('deployments/rollback/:name/:version')
  @Requires('MODIFY')
  rollBack(
    @Input(Versioned) { name, version }: z.output<typeof Versioned>,
    @Who() who: Principal,
  ): Promise<void> {
    return this.streams.rollBack(name, version, who.name);
  }

  @Post('deployments/scale/:name/:app/instances/:count')
  @Requires('MODIFY')
  scale(
    @Input(Scaling) { name, app, count }: z.output<typeof Scaling>,
    @Body() body: unknown,
    @Who() who: Principal,
  ): Promise<void> {
    return this.streams.scale(name, app, count, propertiesIn(body), who.name);
  }

  @Get('deployments/history/:name')
  @Requires('VIEW')
  async history(@Input(Named) { name }: z.output<typeof Named>): Promise<StreamReleaseResource[]> {
    const [stream, releases] = await this.read(name);
    return releases.map((release) => releaseResource(stream, release));
  }

  /** SCDF's client expects the YAML as a JSON string. */
  @Get('deployments/manifest/:name/:version')
  @Header('Content-Type', 'application/json')
  @Requires('VIEW')
  async manifest(@Input(Versioned) { name, version }: z.output<typeof Versioned>): Promise<string> {
    const [, releases] = await this.read(name);
    return JSON.stringify(manifestOf(chooseRelease(name, releases, version)));
  }

  @Get('deployments/platform/list')
  @Requires('VIEW')
  platforms(): StreamPlatformResource[] {
    return streamPlatforms(this.resources.settings);
  }

  @Get(['logs/:name', 'logs/:name/:app'])
  @Requires('VIEW')
  async logs(
    @Input(OfApp) { name, app }: z.output<typeof OfApp>,
  ): Promise<{ logs: Record<string, string> }> {
    const { pool } = this.database;
    const all = parseStream(name, (await findStream(pool, name)).dsl).apps.map(appLabel);
    // SCDF's dashboard asks by deployment id.
    const label = app?.startsWith(`${name}.`) ? app.slice(name.length + 1) : app;
    if (label !== undefined && !all.includes(label)) throw noSuchStreamApp(name, label, all);
    const kept = await readStreamLogs(pool, name, label);
    const textOf = (wanted: string): string => {
      const own = kept.filter((each) => each.label === wanted);
      const heading = (index: number): string => (own.length > 1 ? `Instance ${index}:\n` : '');
      return own.map(({ index, text }) => heading(index) + text).join('\n');
    };
    const labels = label === undefined ? all : [label];
    return { logs: Object.fromEntries(labels.map((each) => [`${name}.${each}`, textOf(each)])) };
  }

  private read(name: string): Promise<[StoredStream, StoredRelease[]]> {
    const { pool } = this.database;
    return Promise.all([findStream(pool, name), findReleases(pool, name)]);
  }
}
